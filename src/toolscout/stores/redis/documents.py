"""Documents that are read one at a time. Each is a key, so it can expire and lie on any node."""

import hashlib
from collections.abc import Iterator
from urllib.parse import quote

from toolscout.stores.redis.connection import Connection, milliseconds

_KEYS_PER_SCAN = 1000

_SWAP = """
local current = redis.call('GET', KEYS[1])
if (current and redis.sha1hex(current) or '') ~= ARGV[1] then return 0 end
if not ARGV[3] then redis.call('DEL', KEYS[1])
elseif ARGV[2] == '' then redis.call('SET', KEYS[1], ARGV[3])
else redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[2]) end
return 1
"""


class Documents:
    def __init__(self, connection: Connection, kind: str) -> None:
        self._connection = connection
        self._prefix = connection.key("document", quote(kind, safe=""), "")

    def get(self, key: str) -> bytes | None:
        with self._connection.using() as client:
            value: bytes | None = client.get(self._prefix + key)
        return value

    def swap(self, key: str, old: bytes | None, new: bytes | None, ttl: float | None) -> bool:
        """Write `new` if the document is still `old`."""
        lifetime = "" if ttl is None else milliseconds(ttl)
        value = () if new is None else (new,)
        return bool(self._connection.run(_SWAP, [self._prefix + key], sha1(old), lifetime, *value))

    def items(self) -> dict[str, bytes]:
        return {key: value for key in self._keys() if (value := self.get(key)) is not None}

    def clear(self) -> None:
        with self._connection.using() as client:
            for key in self._keys():
                client.unlink(self._prefix + key)

    def _keys(self) -> Iterator[str]:
        with self._connection.using() as client:
            for key in client.scan_iter(f"{self._prefix}*", _KEYS_PER_SCAN):
                yield key.decode().removeprefix(self._prefix)


def sha1(value: bytes | None) -> str:
    """What a script compares, so that the old value need not travel back."""
    return "" if value is None else hashlib.sha1(value, usedforsecurity=False).hexdigest()
