"""Vectors for texts: from the store where it has them, from the embedder otherwise."""

import hashlib
from collections.abc import Iterable

import numpy as np

from toolscout.embedders.base import Embedder, Floats
from toolscout.embedders.hosted import HostedEmbedder
from toolscout.search.pinning import Pinned
from toolscout.search.texts import encodable
from toolscout.stores import Store


class Vectors:
    def __init__(self, embedder: Embedder, store: Store) -> None:
        if isinstance(embedder, HostedEmbedder):
            embedder = Pinned(embedder, store)
        self.embedder = embedder
        self._store = store

    def of_query(self, text: str) -> Floats:
        vector: Floats = self.embedder.embed([text])[0]
        return vector

    def of_texts(self, texts: Iterable[str]) -> dict[str, Floats]:
        """New vectors are stored before this returns, so an interrupted build resumes."""
        keys = {text: _key(text) for text in texts}
        stored = self._store.get_vectors(self.embedder.identity, list(keys.values()))
        if missing := [text for text, key in keys.items() if key not in stored]:
            vectors = self.embedder.embed([encodable(text) for text in missing]).astype("<f4")
            fresh = {keys[text]: row.tobytes() for text, row in zip(missing, vectors, strict=True)}
            self._store.put_vectors(self.embedder.identity, fresh)
            stored |= fresh
        return {text: np.frombuffer(stored[key], "<f4") for text, key in keys.items()}


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]
