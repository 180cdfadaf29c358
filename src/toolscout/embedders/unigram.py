"""SentencePiece's unigram tokenizer on a compact trie.

The usual libraries rebuild a vocabulary of 250,000 pieces at every start, which costs more time
and memory than all the rest of toolscout. This gives the same tokens and opens at once.
"""

import base64
import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from marisa_trie import Trie
from sentencepiece import SentencePieceNormalizer

TRIE = "pieces.trie"
_WORD_START = "▁"
_SPECIAL = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3}
_START, _, _END, _UNKNOWN = _SPECIAL.values()
_UNKNOWN_SCORE = -30.0
_LONGEST_PIECE = 16
_LONGEST_REMEMBERED = 64


def compile_unigram(settings: dict[str, Any], folder: Path) -> bool:
    """Write the files for a `tokenizer.json`, unless it is not in XLM-RoBERTa's style."""
    model, normalizer = settings["model"], settings.get("normalizer") or {}
    first_step = normalizer.get("normalizers", [normalizer])[0]
    if first_step.get("type") != "Precompiled" or not isinstance(model["vocab"], list):
        return False
    if [piece for piece, _ in model["vocab"][: len(_SPECIAL)]] != list(_SPECIAL):
        return False
    # Without the special tokens, "</s>" in a request stays text.
    special = {token["content"] for token in settings["added_tokens"]}
    pieces = {p: (id_, score) for id_, (p, score) in enumerate(model["vocab"]) if p not in special}
    if max(map(len, pieces)) > _LONGEST_PIECE:
        return False
    trie = Trie(pieces)
    ids, scores = zip(*(pieces[trie.restore_key(slot)] for slot in range(len(trie))), strict=True)
    (folder / TRIE).write_bytes(trie.tobytes())
    np.save(folder / "piece_ids.npy", np.array(ids, np.int32))
    np.save(folder / "piece_scores.npy", np.array(scores, np.float32))
    (folder / "normalizer.proto").write_bytes(_normalizer(first_step["precompiled_charsmap"]))
    return True


def _normalizer(character_map: str) -> bytes:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec

    spec = NormalizerSpec(precompiled_charsmap=base64.b64decode(character_map))
    return bytes(ModelProto(normalizer_spec=spec).SerializeToString())


class Unigram:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._trie = Trie().frombytes((folder / TRIE).read_bytes())
        self._ids = np.load(folder / "piece_ids.npy").data
        self._scores = np.load(folder / "piece_scores.npy").data
        self._normalizer = SentencePieceNormalizer(
            model_proto=(folder / "normalizer.proto").read_bytes(), escape_whitespaces=True
        )
        self._max_pieces = max_tokens - 2
        self._remembered = lru_cache(maxsize=2**14)(self._segment)

    def __call__(self, text: str) -> list[int]:
        ids: list[int] = []
        for word in self._normalizer.normalize(text).split(_WORD_START):
            if word and len(ids) < self._max_pieces:
                # In Japanese or Chinese, a whole paragraph is one word.
                segment = self._remembered if len(word) <= _LONGEST_REMEMBERED else self._segment
                ids += segment(_WORD_START + word)
        return [_START, *ids[: self._max_pieces], _END]

    def _segment(self, word: str) -> list[int]:
        """The likeliest pieces, by Viterbi."""
        best = [0.0] + [-math.inf] * len(word)
        last_piece = [(0, _UNKNOWN)] * len(best)
        for start in range(len(word)):
            so_far = best[start]
            if so_far + _UNKNOWN_SCORE > best[start + 1]:
                best[start + 1], last_piece[start + 1] = so_far + _UNKNOWN_SCORE, (start, _UNKNOWN)
            rest = word[start : start + _LONGEST_PIECE]
            for piece, slot in self._trie.iter_prefixes_with_ids(rest):
                end, score = start + len(piece), so_far + self._scores[slot]
                if score > best[end]:
                    best[end], last_piece[end] = score, (start, self._ids[slot])
        backwards: list[int] = []
        end = len(word)
        while end:
            end, id_ = last_piece[end]
            if id_ != _UNKNOWN or backwards[-1:] != [_UNKNOWN]:
                backwards.append(id_)
        return backwards[::-1]
