"""One version of the catalog, as one conversation's user may see it."""

import difflib
import re
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from toolscout.catalog import Catalog, Tool
from toolscout.formats.wire import Definition
from toolscout.session.aliases import Aliases, alias_of
from toolscout.session.meta import RESERVED, coverage

T = TypeVar("T")

_WORD = re.compile(r"[A-Za-z0-9_-]+")
_MOST_SPELLINGS_COMPARED = 5000

_derived: dict[int, dict[Hashable, Any]] = {}


class View:
    def __init__(
        self, catalog: Catalog, allow: Callable[[Tool], bool] | None, name_limit: int
    ) -> None:
        self._catalog = catalog
        self._allow = allow
        self._name_limit = name_limit
        self._aliases = _once(catalog, name_limit, lambda: Aliases(catalog, RESERVED, name_limit))

    def find(self, name: str) -> Tool | None:
        """The tool with this name or alias, if the user may use it."""
        tool = self._aliases.tool(name) or self._catalog.get(name)
        return tool if tool and self._allows(tool) else None

    def alias(self, tool: Tool) -> str:
        return self._aliases.of(tool.name)

    def was_called(self, written: str, name: str) -> bool:
        """Whether the model means the tool of that name, which may have left the catalog."""
        return written in (name, alias_of(name, self._name_limit))

    def definition(self, tool: Tool) -> Definition:
        return Definition(self.alias(tool), tool.description, tool.input_schema)

    def unaliased(self, query: str) -> str:
        """The query with each alias turned into the name that the index knows."""
        return _WORD.sub(lambda w: tool.name if (tool := self._aliases.tool(w[0])) else w[0], query)

    def spelled_like(self, name: str, count: int) -> list[Tool]:
        if len(self._catalog) > _MOST_SPELLINGS_COMPARED:
            return []
        tools = {tool.name.lower(): tool for tool in self._catalog if self._allows(tool)}
        return [tools[near] for near in difflib.get_close_matches(name.lower(), tools, count, 0.7)]

    def coverage(self) -> str:
        if self._allow:
            return coverage(filter(self._allow, self._catalog))
        return _once(self._catalog, "coverage", lambda: coverage(self._catalog))

    def _allows(self, tool: Tool) -> bool:
        return self._allow is None or bool(self._allow(tool))


def _once(catalog: Catalog, key: Hashable, derive: Callable[[], T]) -> T:
    """Shares a pass over the whole catalog among conversations, for as long as it lives."""
    if id(catalog) not in _derived:
        _derived[id(catalog)] = {}
        weakref.finalize(catalog, _derived.pop, id(catalog), None)
    known = _derived[id(catalog)]
    if key not in known:
        known[key] = derive()
    value: T = known[key]
    return value
