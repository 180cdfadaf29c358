"""One request against one snapshot: from its queries' scores to hits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from toolscout.embedders.base import Floats
from toolscout.search import confidence
from toolscout.search.hits import Hit
from toolscout.search.probes import Probes
from toolscout.search.ranking import Query, Scores
from toolscout.search.snapshot import Allow, Snapshot
from toolscout.search.usage import Usage

_CLAUSE_WEIGHT = 0.7


class Finder:
    def __init__(
        self,
        snapshot: Snapshot,
        queries: Sequence[Query],
        usage: Usage | None,
        within: NDArray[np.bool_] | None,
        allow: Allow | None,
    ) -> None:
        self._snapshot, self._queries, self._within, self._allow = snapshot, queries, within, allow
        self._scores = [self._score(query, usage) for query in queries]
        self._named = snapshot.names.rows(queries[0].text)
        self._total = _merge(self._scores)
        if self._named:
            lead = max(self._total.max(), 0) + 1
            self._total[self._named] = np.maximum(self._total[self._named], 0) + lead

    def best(self, count: int) -> list[Hit]:
        return [self._hit(row) for row in self._best_rows(self._total, count)]

    def likeliest(self, count: int, probes: Probes | None) -> list[Hit]:
        """Hits with their confidence. A tool counts for the clause that needs it most."""
        chances: dict[int, float] = {}
        for query, scores in zip(self._queries, self._scores, strict=True):
            if rows := self._best_rows(scores.total, max(count, confidence.CANDIDATES)):
                evidence = confidence.gather(query, scores, rows, self._snapshot, probes)
                for row, chance in zip(rows, confidence.confidences(evidence), strict=True):
                    chances[row] = max(chances.get(row, 0), float(chance))
        if self._named:
            leaders = self._best_rows(self._total, len(self._named))
            chances |= {row: 1.0 for row in leaders if row in self._named}
        rows = sorted(chances, key=lambda row: (-chances[row], -self._total[row], row))
        return [self._hit(row, chances[row]) for row in rows[:count]]

    def _score(self, query: Query, usage: Usage | None) -> Scores:
        scores = self._snapshot.score(query)
        return usage.adjust(scores, query, self._snapshot) if usage else scores

    def _best_rows(self, total: Floats, count: int) -> list[int]:
        if self._within is not None:
            total = np.where(self._within, total, -np.inf)
        return self._snapshot.best(total, count, self._allow)

    def _hit(self, row: int, chance: float | None = None) -> Hit:
        whole = self._scores[0]
        signals = {name: values.item(row) for name, values in whole.signals.items()}
        if len(self._scores) > 1:
            signals["clause"] = max(scores.total.item(row) for scores in self._scores[1:])
        if row in self._named:
            signals["name"] = 1.0
        return Hit(self._snapshot.tools[row], self._total.item(row), signals, chance)


def _merge(scores: Sequence[Scores]) -> Floats:
    """Each tool's best clause, steadied by the whole request."""
    whole, *clauses = (each.total for each in scores)
    if not clauses:
        return whole
    merged: Floats = (1 - _CLAUSE_WEIGHT) * whole + _CLAUSE_WEIGHT * np.max(clauses, axis=0)
    return merged
