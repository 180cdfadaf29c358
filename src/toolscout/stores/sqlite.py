"""The embedded store: one SQLite file that any number of processes may share."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from toolscout.errors import StoreError
from toolscout.stores.base import Change

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"TSCT")
_BUSY_SECONDS = 30
_KEYS_PER_QUERY = 500
_SCHEMA = (
    "CREATE TABLE vectors (model TEXT, key BLOB, vector BLOB, PRIMARY KEY (model, key))",
    "CREATE TABLE documents"
    " (kind TEXT, key TEXT, value BLOB, expires REAL, PRIMARY KEY (kind, key))",
    "CREATE INDEX expiry ON documents (expires) WHERE expires IS NOT NULL",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_LIVE = "(expires IS NULL OR expires > ?)"


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        with self._using():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._close = weakref.finalize(self, self._db.close)
            if self._is_blank():
                self._create()
            self._check_format()
            self._db.execute("PRAGMA synchronous = NORMAL")

    def get_vectors(self, model: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        with self._using():
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(some))
                sql = f"SELECT key, vector FROM vectors WHERE model = ? AND key IN ({marks})"
                found.update(self._db.execute(sql, (model, *some)))
        return found

    def put_vectors(self, model: str, vectors: Mapping[bytes, bytes]) -> None:
        with self._using(), self._writing():
            self._db.executemany(
                "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
                ((model, key, vector) for key, vector in vectors.items()),
            )

    def get(self, kind: str, key: str) -> bytes | None:
        with self._using():
            return self._get(kind, key)

    def items(self, kind: str) -> dict[str, bytes]:
        with self._using():
            sql = f"SELECT key, value FROM documents WHERE kind = ? AND {_LIVE}"
            return dict(self._db.execute(sql, (kind, time.time())))

    def update(
        self, kind: str, key: str, change: Change, *, ttl: float | None = None
    ) -> bytes | None:
        with self._using(), self._writing():
            now = time.time()
            self._db.execute("DELETE FROM documents WHERE expires <= ?", (now,))
            value = change(self._get(kind, key))
            if value is None:
                self._db.execute("DELETE FROM documents WHERE kind = ? AND key = ?", (kind, key))
            else:
                self._db.execute(
                    "INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)",
                    (kind, key, value, None if ttl is None else now + ttl),
                )
            return value

    def clear(self, kind: str) -> None:
        with self._using():
            self._db.execute("DELETE FROM documents WHERE kind = ?", (kind,))

    def close(self) -> None:
        with self._lock:
            self._close()

    def _get(self, kind: str, key: str) -> bytes | None:
        sql = f"SELECT value FROM documents WHERE kind = ? AND key = ? AND {_LIVE}"
        row = self._db.execute(sql, (kind, key, time.time())).fetchone()
        return row[0] if row else None

    def _is_blank(self) -> bool:
        return not self._db.execute("SELECT 1 FROM sqlite_master").fetchone()

    def _create(self) -> None:
        from filelock import FileLock

        if str(self._path) != ":memory:":
            # SQLite does not wait for other processes when it changes the journal mode.
            with FileLock(f"{self._path}.lock"):
                self._db.execute("PRAGMA journal_mode = WAL")
        with self._writing():
            if self._is_blank():
                for statement in _SCHEMA:
                    self._db.execute(statement)

    def _check_format(self) -> None:
        if self._db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self._path} is another program's database; choose another store")
        if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise StoreError(f"{self._path} was written by a newer toolscout; upgrade to open it")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"cannot use the store {self._path}: {error}; "
                "choose another with --store or TOOLSCOUT_HOME"
            ) from error
