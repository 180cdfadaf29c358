"""Text into token ids, with the start and end marks, cut to the model's length."""

import json
from collections.abc import Callable
from pathlib import Path

from toolscout.embedders.unigram import TRIE, Unigram, compile_unigram

Tokenize = Callable[[str], list[int]]

_SETTINGS = "tokenizer.json"


def compile_tokenizer(source: Path, target: Path) -> None:
    settings = json.loads((source / _SETTINGS).read_bytes())
    if not compile_unigram(settings, target):
        settings |= {"padding": None, "truncation": None}
        (target / _SETTINGS).write_text(json.dumps(settings), encoding="utf-8")


def load_tokenizer(folder: Path, max_tokens: int) -> Tokenize:
    if (folder / TRIE).exists():
        return Unigram(folder, max_tokens)
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / _SETTINGS))
    # From tokenizers 1.0 on, only the compiled form encodes.
    encoder = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def tokenize(text: str) -> list[int]:
        ids = list(encoder.encode(text).ids)
        return ids if len(ids) <= max_tokens else [*ids[: max_tokens - 1], ids[-1]]

    return tokenize
