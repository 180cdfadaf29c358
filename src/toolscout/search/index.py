"""`Index`: the public face of search."""

import os
import threading
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from toolscout.catalog import Catalog, Tool
from toolscout.embedders.base import Embedder
from toolscout.embedders.local import local_encoder
from toolscout.errors import InputError
from toolscout.search.components import ComponentRanking, Components
from toolscout.search.hits import Hit
from toolscout.search.ranking import Query, Ranking
from toolscout.search.rankings import Hybrid, Lexical, Rrf
from toolscout.search.snapshot import Allow, Labels, Snapshot
from toolscout.search.texts import encodable
from toolscout.search.vectors import Vectors
from toolscout.stores import open_store

RANKINGS: dict[str, Ranking] = {
    "hybrid": Hybrid(),
    "rrf": Rrf(),
    "components": ComponentRanking(Components()),
    "lexical": Lexical(),
}


class Index:
    """Finds a catalog's tools from requests. Any thread may search or change it at any time."""

    def __init__(
        self,
        catalog: Iterable[Tool],
        *,
        ranking: str | Components = "hybrid",
        model: str | os.PathLike[str] | Embedder | None = None,
        store: str | os.PathLike[str] | None = None,
    ) -> None:
        catalog = catalog if isinstance(catalog, Catalog) else Catalog(catalog)
        self._ranking = _ranking(ranking)
        self._store = open_store(store)
        self._vectors = None
        if not isinstance(self._ranking, Lexical):
            if model is None or isinstance(model, str | os.PathLike):
                model = local_encoder(model)
            self._vectors = Vectors(model, self._store)
        self._changing = threading.RLock()
        self._snapshot = Snapshot(catalog, self._ranking, self._vectors)

    @property
    def catalog(self) -> Catalog:
        """The tools as they are now. A change gives a new object."""
        return self._snapshot.catalog

    def search(
        self,
        query: str,
        k: int = 5,
        *,
        history: Sequence[str] = (),
        category: Labels = None,
        server: Labels = None,
        allow: Allow | None = None,
    ) -> list[Hit]:
        """The best `k` tools for a request, among those that the filters let through."""
        if not isinstance(query, str) or not query.strip():
            raise InputError("the query is empty; say what the tool should do")
        if not isinstance(k, int) or k < 1:
            raise InputError(f"k must be a whole number from 1 up, not {k!r}")
        snapshot = self._snapshot
        if not snapshot.tools:
            return []
        text = encodable(query.strip())
        vector = self._vectors.of_query(text) if self._vectors else np.empty(0, np.float32)
        total, signals = snapshot.score(Query(text, vector))
        if named := snapshot.names.rows(text):
            total[named] = np.maximum(total[named], 0) + max(total.max(), 0) + 1
        if (within := snapshot.within(category, server)) is not None:
            total = np.where(within, total, -np.inf)
        return [
            Hit(
                snapshot.tools[row],
                float(total[row]),
                {name: float(values[row]) for name, values in signals.items()}
                | ({"name": 1.0} if row in named else {}),
            )
            for row in snapshot.best(total, k, allow)
        ]

    def select(
        self,
        query: str,
        *,
        limit: int = 5,
        history: Sequence[str] = (),
        category: Labels = None,
        server: Labels = None,
        allow: Allow | None = None,
    ) -> list[Hit]:
        """As many tools as the request needs, perhaps none."""
        hits = self.search(
            query, limit, history=history, category=category, server=server, allow=allow
        )
        return [
            hit
            for hit in hits
            if "name" in hit.signals
            or (hit.score > hits[0].score - 1 and hit.signals.get("cosine", 1) > 0.6)
        ]

    def add(self, *tools: Tool) -> None:
        """Add tools, or replace those of the same name."""
        added = {tool.name: tool for tool in Catalog(tools)}
        with self._changing:
            self.replace(({tool.name: tool for tool in self.catalog} | added).values())

    def remove(self, *names: str) -> None:
        with self._changing:
            removed = {self.catalog.require(name).name for name in names}
            self.replace(tool for tool in self.catalog if tool.name not in removed)

    def replace(self, catalog: Iterable[Tool]) -> None:
        """Swap in a whole catalog at once. Only what changed is indexed again."""
        catalog = catalog if isinstance(catalog, Catalog) else Catalog(catalog)
        with self._changing:
            self._snapshot = Snapshot(catalog, self._ranking, self._vectors, self._snapshot)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _ranking(choice: str | Components) -> Ranking:
    if isinstance(choice, Components):
        return ComponentRanking(choice)
    if choice not in RANKINGS:
        raise InputError(f"there is no ranking {choice!r}; choose from {', '.join(RANKINGS)}")
    return RANKINGS[choice]
