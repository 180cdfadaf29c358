"""One version of a catalog, ready to search. It never changes, so readers take no lock."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolscout.catalog import Catalog, Tool
from toolscout.embedders.base import Floats
from toolscout.search.names import Names
from toolscout.search.ranking import Ranking
from toolscout.search.vectors import Vectors

_TOOLS_PER_STEP = 128

Labels = str | Collection[str] | None
Allow = Callable[[Tool], bool]


class Snapshot:
    def __init__(
        self,
        catalog: Catalog,
        ranking: Ranking,
        vectors: Vectors | None,
        previous: "Snapshot | None" = None,
    ) -> None:
        self.catalog = catalog
        # Rows are in name order, so ties break alike whatever order the tools came in.
        self.tools = sorted(catalog, key=attrgetter("name"))
        self._descriptions = previous._unchanged(catalog) if previous else {}
        new = [tool for tool in self.tools if tool.name not in self._descriptions]
        self._descriptions.update(_describe(new, ranking, vectors))
        self.score = ranking.scorer([self._descriptions[tool.name] for tool in self.tools])
        self.names = Names(self.tools)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {tool.name: row for row, tool in enumerate(self.tools)}

    def within(self, category: Labels, server: Labels) -> NDArray[np.bool_] | None:
        """Which rows pass the filters; None when there is no filter."""
        passing = None
        for attribute, wanted in (("category", category), ("server", server)):
            if wanted is not None:
                mask = np.zeros(len(self.tools), np.bool_)
                for label in [wanted] if isinstance(wanted, str) else wanted:
                    mask[self._labelled.get((attribute, label.casefold()), [])] = True
                passing = mask if passing is None else passing & mask
        return passing

    def best(self, scores: Floats, count: int, allow: Allow | None) -> list[int]:
        """The best rows that are allowed. `allow` is asked about as few tools as possible."""
        if allow is None:
            return top_rows(scores, count)
        kept: list[int] = []
        asked, depth = 0, count
        while True:
            rows = top_rows(scores, depth)
            for row in rows[asked:]:
                if allow(self.tools[row]):
                    kept.append(row)
                    if len(kept) == count:
                        return kept
            if len(rows) < depth:
                return kept
            asked, depth = depth, depth * 8

    @cached_property
    def _labelled(self) -> dict[tuple[str, str], Any]:
        rows: dict[tuple[str, str], list[int]] = {}
        for row, tool in enumerate(self.tools):
            for attribute in ("category", "server"):
                if label := getattr(tool, attribute):
                    rows.setdefault((attribute, label.casefold()), []).append(row)
        return {key: np.array(members) for key, members in rows.items()}

    def _unchanged(self, catalog: Catalog) -> dict[str, Any]:
        return {
            tool.name: self._descriptions[tool.name]
            for tool in self.tools
            if (current := catalog.get(tool.name)) is tool or current == tool
        }


def top_rows(scores: Floats, count: int) -> list[int]:
    """The rows of the highest scores, the earlier row first among equals."""
    floor = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    rows = np.flatnonzero(scores >= floor if floor > -np.inf else scores > floor)
    best: list[int] = rows[np.argsort(-scores[rows], kind="stable")[:count]].tolist()
    return best


def _describe(
    tools: Sequence[Tool], ranking: Ranking, vectors: Vectors | None
) -> Iterator[tuple[str, Any]]:
    for step in _steps(tools):
        texts = [ranking.texts(tool) for tool in step]
        found = vectors.of_texts(text for some in texts for text in some) if vectors else {}
        for tool, some in zip(step, texts, strict=True):
            yield tool.name, ranking.describe(tool, [found[text] for text in some])


def _steps(tools: Sequence[Tool]) -> Iterator[Sequence[Tool]]:
    """The tools in slices, with a progress bar on a terminal if that takes a while."""
    from tqdm import tqdm

    with tqdm(
        desc="Indexing", total=len(tools), unit=" tools", delay=1, leave=False, disable=None
    ) as progress:
        for start in range(0, len(tools), _TOOLS_PER_STEP):
            step = tools[start : start + _TOOLS_PER_STEP]
            yield step
            progress.update(len(step))
