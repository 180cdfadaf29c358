"""What the catalog's owner wants to know: the cost of its definitions, and its faults."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from toolscout.catalog import Catalog, Json, Tool
from toolscout.formats.wire import Definition
from toolscout.quality.lint import lint
from toolscout.quality.lint.run import SEARCH_CHECKS
from toolscout.quality.trials import Trials
from toolscout.search.index import Index
from toolscout.session.entries import entry, size
from toolscout.session.scout import Scout

T = TypeVar("T")

MOST_LINTED_WHOLE = 2000
_MOST_MEASURED = 2000


class Review:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._findings = _Latest(lambda catalog: lint(catalog, trials=Trials.like(index)))
        self._catalog_tokens = _Latest(_catalog_tokens)

    def tokens(self, selected: Sequence[Tool]) -> Json:
        meta_tools = sum(size(entry(each)) for each in Scout(self._index).definitions)
        return {
            "catalog": self._catalog_tokens.of(self._index.catalog),
            "sent": meta_tools + sum(map(_tokens, selected)),
        }

    def findings(self, catalog: Catalog, tools: Sequence[Tool]) -> Json:
        """Those about some of the catalog's tools, and those about all of it."""
        if len(catalog) <= MOST_LINTED_WHOLE:
            found, skipped = self._findings.of(catalog), []
        else:
            found, skipped = lint(Catalog(tools, problems=catalog.problems)), list(SEARCH_CHECKS)
        names = {None, *(tool.name for tool in tools)}
        findings = [finding.as_json() for finding in found if finding.tool in names]
        return {"findings": findings, "skipped": skipped}


class _Latest(Generic[T]):
    """A value that is derived again only when the catalog has changed."""

    def __init__(self, derive: Callable[[Catalog], T]) -> None:
        self._derive = derive
        self._known: tuple[Catalog, T] | None = None

    def of(self, catalog: Catalog) -> T:
        if (known := self._known) is None or known[0] is not catalog:
            self._known = known = (catalog, self._derive(catalog))
        return known[1]


def _catalog_tokens(catalog: Catalog) -> int:
    """A large catalog is estimated from an even sample."""
    sample = list(catalog)[:: len(catalog) // _MOST_MEASURED + 1]
    return sum(map(_tokens, sample)) * len(catalog) // max(len(sample), 1)


def _tokens(tool: Tool) -> int:
    return size(entry(Definition(tool.name, tool.description, tool.input_schema)))
