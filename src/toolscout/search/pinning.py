"""Keeps a hosted model's stored vectors apart from those of earlier models of the same name."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from toolscout.embedders.base import Floats
from toolscout.embedders.hosted import PROBE, HostedEmbedder, same_model
from toolscout.stores import Store

_PROBE_KEY = b"probe"


class Pinned:
    def __init__(self, embedder: HostedEmbedder, store: Store) -> None:
        self._embedder = embedder
        self._store = store

    @cached_property
    def identity(self) -> str:
        """The embedder's own, numbered by which of the models seen under it answers now."""
        probe = self._embedder.embed([PROBE])[0]
        number = 1
        while True:
            identity = f"{self._embedder.identity}@{number}"
            stored = self._store.get_vectors(identity, [_PROBE_KEY]).get(_PROBE_KEY)
            if stored is None:
                self._store.put_vectors(identity, {_PROBE_KEY: probe.astype("<f4").tobytes()})
                return identity
            if same_model(np.frombuffer(stored, "<f4"), probe):
                return identity
            number += 1

    def embed(self, texts: Sequence[str]) -> Floats:
        return self._embedder.embed(texts)
