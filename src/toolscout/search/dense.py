"""Cosines between a query and many unit vectors."""

from collections.abc import Sequence

import numpy as np

from toolscout.embedders.base import Floats


class DenseIndex:
    def __init__(self, vectors: Sequence[Floats]) -> None:
        self._matrix = np.array(vectors, np.float32)

    def cosines(self, query: Floats) -> Floats:
        if not len(self._matrix):
            return np.empty(0, np.float32)
        # Not `@`: BLAS would wake a thread pool that then spins beside the encoder.
        cosines: Floats = np.vecdot(self._matrix, query)
        return cosines
