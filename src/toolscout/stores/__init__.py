"""Where vectors, learned usage and other state outlive the process."""

import os
from pathlib import Path

from toolscout.home import home
from toolscout.stores.base import Store
from toolscout.stores.sqlite import SqliteStore

__all__ = ["Store", "open_store"]


def open_store(location: str | os.PathLike[str] | None = None) -> Store:
    """A SQLite file, a folder to keep one in, or ":memory:". By default, the one at home."""
    path = home() / "store.sqlite" if location is None else Path(location).expanduser()
    return SqliteStore(path / "store.sqlite" if path.is_dir() else path)
