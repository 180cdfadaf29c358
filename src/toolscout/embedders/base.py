"""What every embedder does."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Embedder(Protocol):
    @property
    def identity(self) -> str:
        """Differs whenever the vectors would, so that two models' vectors are never mixed."""

    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit vector a text, in order."""


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-12))
    return scaled
