"""Names that every provider accepts, for tools whose own names it would refuse."""

import hashlib
import re
from collections.abc import Collection

from toolscout.catalog import Catalog, Tool

NAME_LIMIT = 64
# Shorter than the limit, which leaves room for the prefix that an MCP host adds.
_ALIAS_LENGTH = 40
_DIGEST_LENGTH = 6
_LEGAL = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_ILLEGAL_RUN = re.compile(r"[^A-Za-z0-9_-]+")


class Aliases:
    """An alias ends in a digest of the name, so other tools coming and going do not change it."""

    def __init__(self, catalog: Catalog, reserved: Collection[str], limit: int) -> None:
        self._aliases: dict[str, str] = {}
        self._tools: dict[str, Tool] = {}
        refused = (
            tool.name
            for tool in catalog
            if len(tool.name) > limit or tool.name in reserved or not _LEGAL.fullmatch(tool.name)
        )
        for name in sorted(refused):
            alias = alias_of(name, limit)
            while alias in catalog or alias in self._tools:
                alias = alias_of(alias, limit)
            self._aliases[name] = alias
            self._tools[alias] = catalog[name]

    def of(self, name: str) -> str:
        return self._aliases.get(name, name)

    def tool(self, alias: str) -> Tool | None:
        return self._tools.get(alias)


def alias_of(name: str, limit: int) -> str:
    stem = _ILLEGAL_RUN.sub("_", name).strip("_-")
    if not stem[:1].isalpha():
        stem = f"tool_{stem}".rstrip("_")
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:_DIGEST_LENGTH]
    return f"{stem[: min(limit, _ALIAS_LENGTH) - _DIGEST_LENGTH - 1]}_{digest}"
