"""A Redis vector set that holds exactly one version of some vectors, or says that it does not.

Any replica may bring it to another version. It does so under a lease that every write checks,
and a rewrite that is cut short is resumed by the next.
"""

import secrets
from collections.abc import Callable, Collection
from contextlib import suppress

from toolscout.errors import StoreError
from toolscout.stores.redis.connection import Connection

_LEASE_SECONDS = 15
# Redis answers nobody while a script runs, and an insertion takes up to a millisecond.
_ELEMENTS_PER_WRITE = 32
_ELEMENTS_PER_SCAN = 5000
_BUILD_EFFORT = 200

_NAMES = "local vectors, members, version, lease = unpack(KEYS)"
# Any other error, such as a missing right, is raised.
_SUPPORTED = """
local size = redis.pcall('VCARD', KEYS[1])
if type(size) == 'number' then return 1 end
if string.find(string.lower(size.err), 'unknown') then return 0 end
return size
"""
_BEGIN = f"""{_NAMES}
if redis.call('GET', version) == ARGV[2] then return 0 end
if not redis.call('SET', lease, ARGV[1], 'NX', 'EX', {_LEASE_SECONDS}) then return 0 end
redis.call('DEL', version)
return 1
"""
_LEASED = f"""{_NAMES}
if redis.call('GET', lease) ~= ARGV[1] then return 0 end
"""
_WRITE = f"""{_LEASED}
for at = 2, #ARGV, 2 do
  local element, vector = ARGV[at], ARGV[at + 1]
  if vector == '' then
    redis.call('VREM', vectors, element)
    redis.call('SREM', members, element)
  else
    redis.call('VADD', vectors, 'FP32', vector, element, 'EF', {_BUILD_EFFORT})
    redis.call('SADD', members, element)
  end
end
return redis.call('EXPIRE', lease, {_LEASE_SECONDS})
"""
_END = f"""{_LEASED}
redis.call('SET', version, ARGV[2])
return redis.call('DEL', lease)
"""


class VectorSet:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._keys = connection.keys_together(
            f"hnsw:{name}", "vectors", "members", "version", "lease"
        )
        self._vectors, self._members, self._version, _ = self._keys
        if not connection.run(_SUPPORTED, [self._vectors]):
            raise StoreError(
                f"{connection.address.label} has no vector sets; "
                "use Redis 8 or later, or take hnsw=true out of the URL"
            )

    def nearest(self, version: str, vector: bytes, count: int) -> list[bytes] | None:
        """None if Redis is away or holds another version."""
        with (
            suppress(StoreError),
            self._connection.hurrying() as client,
            client.pipeline(transaction=False) as batch,
        ):
            batch.execute_command(
                "VSIM", self._vectors, "FP32", vector, "COUNT", count, "EF", count
            )
            batch.get(self._version)
            elements, held = batch.execute()
            if elements and held == version.encode():
                return list(elements)
        return None

    def hold(
        self, version: str, elements: Collection[bytes], vector_of: Callable[[bytes], bytes]
    ) -> None:
        """Bring the set to `version`, unless another replica is at work on it."""
        lease = secrets.token_hex(8)
        if not self._connection.run(_BEGIN, self._keys, lease, version):
            return
        with self._connection.using() as client:
            held = set(client.sscan_iter(self._members, count=_ELEMENTS_PER_SCAN))
        changed = list(held.symmetric_difference(elements))
        for start in range(0, len(changed), _ELEMENTS_PER_WRITE):
            writes = [
                part
                for element in changed[start : start + _ELEMENTS_PER_WRITE]
                for part in (element, b"" if element in held else vector_of(element))
            ]
            if not self._connection.run(_WRITE, self._keys, lease, *writes):
                return
        self._connection.run(_END, self._keys, lease, version)
