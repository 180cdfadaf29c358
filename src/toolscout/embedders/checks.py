"""Vectors from models that toolscout does not run itself are checked before they are kept."""

from typing import Any

import numpy as np

from toolscout.embedders.base import Floats
from toolscout.errors import ModelError


def unit_vectors(rows: Any, *, count: int, dimensions: int | None, origin: str) -> Floats:
    """`rows` as `count` unit vectors, or a `ModelError` that says what `origin` got wrong."""

    def wrong(what: str) -> ModelError:
        return ModelError(f"{origin} returned {what}; check that it gives one embedding a text")

    try:
        vectors = np.asarray(rows, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise wrong("something other than rows of numbers of one length") from error
    if vectors.ndim != 2:
        raise wrong("something other than a list of vectors")
    if len(vectors) != count:
        raise wrong(f"{len(vectors)} vectors for {count} texts")
    if dimensions is not None and vectors.shape[1] != dimensions:
        raise wrong(f"vectors of {vectors.shape[1]} dimensions where {dimensions} were expected")
    lengths = np.hypot.reduce(vectors, axis=1, keepdims=True, initial=0)
    if not np.isfinite(lengths).all():
        raise wrong("a vector with a value that is not finite")
    if not lengths.all():
        raise wrong("a vector that is empty or all zeros")
    units: Floats = (vectors / lengths).astype(np.float32)
    return units
