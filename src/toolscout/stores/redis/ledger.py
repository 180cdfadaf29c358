"""Documents that replicas follow, with a record of what changed when.

- `values` holds the documents.
- `order` numbers each key by its last write or deletion. Reading it upwards, a page at a time,
  ends at exactly the present state, as a key that changes meanwhile moves to the end.
- `history` has the last number of each recent revision. Revisions are random, so one that a
  restart or a failover lost is never mistaken for a later one: its holder reads everything.
"""

import secrets
from collections.abc import Mapping

from toolscout.stores.base import Changes
from toolscout.stores.redis.connection import Connection
from toolscout.stores.redis.documents import sha1

_DOCUMENTS_PER_PAGE = 500
_REVISIONS_KEPT = 10_000

_PRELUDE = f"""
local values, order, history = KEYS[1], KEYS[2], KEYS[3]
local head = redis.call('ZRANGE', history, -1, -1, 'WITHSCORES')
local revision, number = head[1] or '', tonumber(head[2] or 0)
local function put(key, value)
  number = number + 1
  if value then redis.call('HSET', values, key, value) else redis.call('HDEL', values, key) end
  redis.call('ZADD', order, number, key)
end
local function seal(new)
  redis.call('ZADD', history, number + 1, new)
  redis.call('ZREMRANGEBYRANK', history, 0, -{_REVISIONS_KEPT + 1})
  return 1
end
"""

_READ = f"""{_PRELUDE}
local known = redis.call('ZSCORE', history, ARGV[1])
local after = not known and 0 or ARGV[2] ~= '' and ARGV[2] or known
local page = redis.call(
  'ZRANGEBYSCORE', order, '(' .. after, '+inf', 'WITHSCORES', 'LIMIT', 0, {_DOCUMENTS_PER_PAGE})
local reply = {{revision, known and 1 or 0, page[#page] or ''}}
for at = 1, #page, 2 do
  reply[#reply + 1] = page[at]
  reply[#reply + 1] = redis.call('HGET', values, page[at])
end
return reply
"""

# Writes come first: a full Redis refuses a script only until it has changed something.
_COMMIT = f"""{_PRELUDE}
if revision ~= ARGV[1] then return 0 end
local deletions = 4 + 2 * ARGV[3]
for at = 4, deletions - 1, 2 do put(ARGV[at], ARGV[at + 1]) end
for at = deletions, #ARGV do put(ARGV[at]) end
return seal(ARGV[2])
"""

_SWAP = f"""{_PRELUDE}
local current = redis.call('HGET', values, ARGV[3])
if (current and redis.sha1hex(current) or '') ~= ARGV[1] then return 0 end
put(ARGV[3], ARGV[4])
return seal(ARGV[2])
"""

_CLEAR = f"""{_PRELUDE}
redis.call('UNLINK', values, order, history)
return seal(ARGV[1])
"""


class Ledger:
    def __init__(self, connection: Connection, kind: str) -> None:
        self._connection = connection
        self._keys = connection.keys_together(kind, "values", "order", "history")

    def get(self, key: str) -> bytes | None:
        with self._connection.using() as client:
            value: bytes | None = client.hget(self._keys[0], key)
        return value

    def swap(self, key: str, old: bytes | None, new: bytes | None, ttl: float | None) -> bool:
        """Write `new` if the document is still `old`."""
        assert ttl is None, "followed documents never expire"
        value = () if new is None else (new,)
        return bool(self._connection.run(_SWAP, self._keys, sha1(old), _revision(), key, *value))

    def items(self) -> dict[str, bytes]:
        documents = self.changes(None).documents
        return {key: value for key, value in documents.items() if value is not None}

    def clear(self) -> None:
        self._connection.run(_CLEAR, self._keys, _revision())

    def changes(self, since: str | None) -> Changes:
        documents: dict[str, bytes | None] = {}
        revision, after, whole = since or "", b"", False
        while True:
            head, known, after, *page = self._connection.run(_READ, self._keys, revision, after)
            if not known:
                documents, whole = {}, True
            documents.update(zip((key.decode() for key in page[::2]), page[1::2], strict=True))
            revision = head.decode()
            if len(page) < 2 * _DOCUMENTS_PER_PAGE:
                return Changes(revision or None, documents, whole)

    def commit(self, documents: Mapping[str, bytes | None], base: str | None) -> str | None:
        written = [part for key, v in documents.items() if v is not None for part in (key, v)]
        deleted = [key for key, value in documents.items() if value is None]
        revision = _revision()
        arguments = (base or "", revision, len(written) // 2, *written, *deleted)
        return revision if self._connection.run(_COMMIT, self._keys, *arguments) else None


def _revision() -> str:
    return secrets.token_hex(8)
