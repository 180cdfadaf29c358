"""Search that is never down: by meaning when the model has read the catalog, else by keyword."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from toolscout.catalog import Catalog
from toolscout.errors import ToolscoutError
from toolscout.search.hits import Hit
from toolscout.search.index import Index

_FIRST_RETRY_SECONDS = 30
_LAST_RETRY_SECONDS = 1800
_PREPARING = "the search model is still being prepared"
_FAILED = "the search model is not available (the gateway's log says why)"

log = logging.getLogger(__name__)

MakeIndex = Callable[[Catalog, str], Index]


class FallbackIndex:
    """Stands in for an `Index`. The slow work happens in a thread that nothing waits for."""

    def __init__(self, catalog: Catalog, make_index: MakeIndex, ranking: str) -> None:
        self.catalog = catalog
        self._make_index = make_index
        self._ranking = ranking
        self._index: Index | None = None
        self._indexed: Catalog | None = None
        self._failed = False
        self._news = threading.Condition()
        self._keywords: tuple[Catalog, Index] | None = None
        self._keywords_lock = threading.Lock()
        self._this_thread = threading.local()

    def start(self) -> None:
        threading.Thread(target=self._keep_up, name="indexing", daemon=True).start()

    def replace(self, catalog: Catalog) -> None:
        with self._news:
            self.catalog = catalog
            self._news.notify_all()

    @property
    def caught_up(self) -> bool:
        return self._indexed is self.catalog or self._failed

    def wait(self, seconds: float) -> None:
        with self._news:
            self._news.wait_for(lambda: self.caught_up, seconds)

    def take_shortfall(self) -> str | None:
        """Why this thread's latest search went by keyword alone, if it did."""
        reason: str | None = vars(self._this_thread).pop("shortfall", None)
        return None if self._ranking == "lexical" else reason

    def search(self, *args: Any, **options: Any) -> list[Hit]:
        return self._find(lambda index: index.search(*args, **options))

    def select(self, *args: Any, **options: Any) -> list[Hit]:
        return self._find(lambda index: index.select(*args, **options))

    def learn(self, query: str, name: str) -> None:
        (self._ready_index() or self._keyword_index()).learn(query, name)

    def _find(self, find: Callable[[Index], list[Hit]]) -> list[Hit]:
        reason = _FAILED if self._failed else _PREPARING
        if index := self._ready_index():
            try:
                return find(index)
            except ToolscoutError as error:
                log.warning("searching by keyword: %s", error)
                reason = _FAILED
        self._this_thread.shortfall = reason
        return find(self._keyword_index())

    def _ready_index(self) -> Index | None:
        return self._index if self._indexed is self.catalog else None

    def _keyword_index(self) -> Index:
        with self._keywords_lock:
            catalog = self.catalog
            if self._keywords is None:
                self._keywords = catalog, self._make_index(catalog, "lexical")
            elif self._keywords[0] is not catalog:
                self._keywords[1].replace(catalog)
                self._keywords = catalog, self._keywords[1]
            return self._keywords[1]

    def _keep_up(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        while True:
            with self._news:
                self._news.wait_for(lambda: self._indexed is not self.catalog)
                catalog = self.catalog
            try:
                self._read(catalog)
                self._indexed, self._failed = catalog, False
            except Exception as error:  # Keyword search must outlive any fault of a model.
                log.warning("searching by keyword for now: %s", error)
                self._failed = True
            with self._news:
                self._news.notify_all()
                if self._failed:
                    self._news.wait_for(lambda: False, pause)
                    pause = min(pause * 2, _LAST_RETRY_SECONDS)

    def _read(self, catalog: Catalog) -> None:
        if self._index is None:
            self._index = self._make_index(catalog, self._ranking)
        else:
            self._index.replace(catalog)
