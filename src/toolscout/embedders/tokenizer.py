"""Text into token ids, with the start and end marks, cut to the model's length."""

from collections.abc import Callable
from pathlib import Path

Tokenize = Callable[[str], list[int]]

_START, _END, _UNKNOWN = 0, 2, 3


def load_tokenizer(folder: Path, max_tokens: int) -> Tokenize:
    pieces = folder / "sentencepiece.bpe.model"
    if pieces.exists():
        return _sentencepiece(pieces, max_tokens)
    return _tokenizer_json(folder / "tokenizer.json", max_tokens)


def _sentencepiece(path: Path, max_tokens: int) -> Tokenize:
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_proto=path.read_bytes())

    def tokenize(text: str) -> list[int]:
        # XLM-RoBERTa's ids are SentencePiece's plus one, except for the unknown piece.
        pieces = processor.encode(text)[: max_tokens - 2]
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]

    return tokenize


def _tokenizer_json(path: Path, max_tokens: int) -> Tokenize:
    import json

    from tokenizers import Tokenizer

    settings = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    # From tokenizers 1.0 on, only the compiled form encodes.
    encoder = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def tokenize(text: str) -> list[int]:
        ids = list(encoder.encode(text).ids)
        return ids if len(ids) <= max_tokens else [*ids[: max_tokens - 1], ids[-1]]

    return tokenize
