"""Writing the folder that the local encoder runs from."""

import hashlib
import json
from pathlib import Path

import numpy as np

from toolscout.embedders.checkpoint import FILES, Checkpoint
from toolscout.embedders.graph import build_graph
from toolscout.embedders.int8 import quantize_rows
from toolscout.embedders.tokenizer import compile_tokenizer

MAX_TOKENS = 256


def compile_model(source: Path, adapter: Path | None, target: Path, version: int) -> None:
    checkpoint = Checkpoint(source, adapter)
    (target / "graph.onnx").write_bytes(build_graph(checkpoint).SerializeToString())
    words, scales = zip(*map(quantize_rows, checkpoint.words()), strict=True)
    np.save(target / "words.npy", np.concatenate(words))
    np.save(target / "scales.npy", np.concatenate(scales))
    np.save(target / "positions.npy", checkpoint.positions()[:MAX_TOKENS])
    compile_tokenizer(source, target)
    manifest = {
        "format": version,
        "identity": _digest(version, source, adapter),
        "sizes": {path.name: path.stat().st_size for path in target.iterdir()},
    }
    (target / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")


def _digest(version: int, source: Path, adapter: Path | None) -> str:
    """Of more than the weights: the pooling and the tokenizer change vectors too."""
    files = [source / name for name in FILES if (source / name).exists()]
    digest = hashlib.sha256(str(version).encode())
    for path in filter(None, (*files, adapter)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
