"""Cosines between a query and many unit vectors.

Reading every vector of a large catalog takes longer than encoding the query. So a sketch of one
bit a dimension, a thirty-second of the size, picks the tools that are worth an exact cosine.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolscout.embedders.base import Floats, unit

LARGEST_EXACT = 3000
_SHORTLIST = 320
_SHORTLIST_PER_TOOL = 0.006
_SAMPLE = 192
# How closely the sketch follows the cosine; its estimates shrink to the mean accordingly.
_FIDELITY = np.float32(0.7)


class Cosines(NamedTuple):
    values: Floats
    standard: Floats
    """The same as z-scores over the catalog."""


class DenseIndex:
    def __init__(self, vectors: Sequence[Floats]) -> None:
        self._matrix = np.array(vectors, np.float32)

    def cosines(self, query: Floats) -> Floats:
        if not len(self._matrix):
            return np.empty(0, np.float32)
        # Not `@`: BLAS would wake a thread pool that then spins beside the encoder.
        cosines: Floats = np.vecdot(self._matrix, query)
        return cosines


class SketchedIndex(DenseIndex):
    def __init__(self, vectors: Sequence[Floats]) -> None:
        super().__init__(vectors)
        self._mean = self._matrix.mean(axis=0)
        # All vectors lean the same way. That direction is kept exactly, and the rest as signs.
        self._axis = unit(self._mean)
        along = self.cosines(self._axis)
        self._along = along - along.mean()
        self._bits = np.ascontiguousarray(_signs(self._matrix > self._mean).T)
        self._sample = self._matrix[:: len(vectors) // _SAMPLE + 1] - self._mean
        self._shortlist = _SHORTLIST + int(len(vectors) * _SHORTLIST_PER_TOOL)

    def estimate(self, query: Floats, bonus: Floats) -> Cosines:
        """Exact for the tools that lead once `bonus` is added to their z-scores."""
        mean, lean = float(self._mean @ query), float(self._axis @ query)
        sampled = np.vecdot(self._sample, query)
        spread = max(float(sampled @ sampled / len(sampled)) ** 0.5, 1e-6)
        signs = _signs(query > lean * self._axis)
        distance = np.bitwise_count(self._bits ^ signs[:, None]).sum(axis=0, dtype=np.uint16)
        standard = distance.astype(np.float32)
        some = standard[:: len(standard) // 1024]
        standard -= some.mean()
        standard *= -_FIDELITY / max(some.std(), 1e-6)
        standard += self._along * np.float32(lean / spread)
        rows = np.argpartition(standard + bonus, -self._shortlist)[-self._shortlist :]
        standard[rows] = (np.vecdot(self._matrix.take(rows, axis=0), query) - mean) / spread
        return Cosines(standard * np.float32(spread) + np.float32(mean), standard)


def standardize(cosines: Floats) -> Cosines:
    centred = cosines - cosines.sum() / len(cosines)
    spread = max(float(np.einsum("i,i", centred, centred) / len(cosines)) ** 0.5, 1e-6)
    return Cosines(cosines, centred / np.float32(spread))


def _signs(positive: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(positive, axis=-1)
    if spare := -packed.shape[-1] % 8:
        packed = np.pad(packed, [(0, 0)] * (packed.ndim - 1) + [(0, spare)])
    return packed.view(np.uint64)
