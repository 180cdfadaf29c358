"""Writing the folder that the local encoder runs from."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np

from toolscout.embedders.checkpoint import Checkpoint
from toolscout.embedders.graph import build_graph, quantize_rows

MAX_TOKENS = 256


def compile_model(source: Path, adapter: Path | None, target: Path, version: int) -> None:
    checkpoint = Checkpoint(source, adapter)
    (target / "graph.onnx").write_bytes(build_graph(checkpoint).SerializeToString())
    words, scales = zip(*map(quantize_rows, checkpoint.words()), strict=True)
    np.save(target / "words.npy", np.concatenate(words))
    np.save(target / "scales.npy", np.concatenate(scales))
    np.save(target / "positions.npy", checkpoint.positions()[:MAX_TOKENS])
    # SentencePiece gives the same tokens as tokenizer.json, for a fraction of the start-up.
    pieces = source / "sentencepiece.bpe.model"
    use_pieces = checkpoint.family == "xlm-roberta" and pieces.exists()
    tokenizer = pieces if use_pieces else source / "tokenizer.json"
    shutil.copyfile(tokenizer, target / tokenizer.name)
    manifest = {
        "format": version,
        "identity": _digest(version, source / "model.safetensors", adapter),
        "sizes": {path.name: path.stat().st_size for path in target.iterdir()},
    }
    (target / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")


def _digest(version: int, weights: Path, adapter: Path | None) -> str:
    digest = hashlib.sha256(str(version).encode())
    for path in filter(None, (weights, adapter)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
