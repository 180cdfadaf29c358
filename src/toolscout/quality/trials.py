"""Throwaway indexes, for asking what search would do with another version of a catalog.

They share the store's vectors and nothing else: no catalog is published to a fleet, and no
learned usage sways the answer.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from toolscout.catalog import Tool
from toolscout.embedders.base import Embedder, Floats
from toolscout.embedders.local import local_encoder
from toolscout.search.index import Index
from toolscout.search.texts import encodable
from toolscout.search.vectors import Vectors
from toolscout.stores import open_store

_QUERIES_PER_STEP = 512


class Trials:
    def __init__(self, vectors: Vectors | None) -> None:
        """Without vectors, the indexes rank by keywords alone."""
        self._vectors = vectors

    @classmethod
    def like(cls, index: Index) -> "Trials":
        return cls(index._vectors)

    def index(self, tools: Iterable[Tool]) -> Index:
        if self._vectors is None:
            return Index(tools, ranking="lexical", store=":memory:")
        return Index(tools, model=_Stored(self._vectors), store=":memory:")

    def prepared(self, queries: Sequence[str], activity: str) -> Iterator[str]:
        """The queries, embedded ahead in batches, with progress on a terminal."""
        from tqdm import tqdm

        with tqdm(desc=activity, total=len(queries), delay=1, leave=False, disable=None) as bar:
            for start in range(0, len(queries), _QUERIES_PER_STEP):
                step = queries[start : start + _QUERIES_PER_STEP]
                if self._vectors:
                    self._vectors.of_texts(encodable(query.strip()) for query in step)
                for query in step:
                    yield query
                    bar.update()


@contextmanager
def open_trials(
    model: str | os.PathLike[str] | Embedder | None, store: str | None
) -> Iterator[Trials]:
    if model is None or isinstance(model, str | os.PathLike):
        model = local_encoder(model)
    with closing(open_store(store)) as opened:
        yield Trials(Vectors(model, opened))


class _Stored:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    @property
    def identity(self) -> str:
        return self._vectors.embedder.identity

    def embed(self, texts: Sequence[str]) -> Floats:
        found = self._vectors.of_texts(texts)
        return np.stack([found[text] for text in texts])
