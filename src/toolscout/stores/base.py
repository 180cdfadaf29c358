"""What every store does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

Change = Callable[[bytes | None], bytes | None]


class Store(Protocol):
    """Vectors by model and key, and small documents by kind and key. Safe across threads."""

    def get_vectors(self, model: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Those that are stored, as little-endian float32."""

    def put_vectors(self, model: str, vectors: Mapping[bytes, bytes]) -> None: ...

    def get(self, kind: str, key: str) -> bytes | None: ...

    def items(self, kind: str) -> dict[str, bytes]: ...

    def update(
        self, kind: str, key: str, change: Change, *, ttl: float | None = None
    ) -> bytes | None:
        """Atomically replace a document with `change(document)`, and return the result.

        None stands for no document. `change` may run more than once and must not use the store.
        """

    def clear(self, kind: str) -> None: ...

    def close(self) -> None: ...
