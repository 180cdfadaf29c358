"""The user's own function as an embedder."""

import inspect
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from toolscout.embedders.base import Floats
from toolscout.embedders.checks import unit_vectors
from toolscout.errors import InputError, ModelError


class FunctionEmbedder:
    """Embeds with a function from a list of texts to one vector a text, in order.

    Stored vectors are kept under `name`, so change it whenever the function's model changes.
    """

    def __init__(
        self, function: Callable[[list[str]], ArrayLike], *, name: str, batch_size: int = 256
    ) -> None:
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise InputError("the embedder must be a plain function from texts to vectors")
        if not isinstance(name, str) or not name.strip():
            raise InputError("name the function's model, so that its vectors are kept apart")
        if not isinstance(batch_size, int) or batch_size < 1:
            raise InputError(f"batch_size must be a whole number from 1 up, not {batch_size!r}")
        self.identity = f"function:{name}"
        self._function = function
        self._origin = f"the embedder {name!r}"
        self._batch_size = batch_size
        self._dimensions: int | None = None

    def embed(self, texts: Sequence[str]) -> Floats:
        if not texts:
            return np.empty((0, self._dimensions or 0), np.float32)
        size = self._batch_size
        return np.concatenate(
            [self._call(list(texts[start : start + size])) for start in range(0, len(texts), size)]
        )

    def _call(self, texts: list[str]) -> Floats:
        count = len(texts)
        try:
            rows = self._function(texts)
        except Exception as error:
            # Its message stays in the cause: it may hold a key, and ours can reach a model.
            raise ModelError(f"{self._origin} raised {type(error).__name__}") from error
        vectors = unit_vectors(rows, count=count, dimensions=self._dimensions, origin=self._origin)
        self._dimensions = vectors.shape[1]
        return vectors
