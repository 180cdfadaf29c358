"""What search finds when it is asked with a tool's own description."""

import re
from collections.abc import Iterator, Sequence

from toolscout.catalog import Catalog, Tool
from toolscout.quality.trials import Trials
from toolscout.search.hits import Hit
from toolscout.search.texts import words

_QUERY_CHARACTERS = 300
_NAME = re.compile(r"[A-Za-z0-9_]+(?:[./-][A-Za-z0-9_]+)*")


def neighbours(
    tools: Sequence[Tool], catalog: Catalog, trials: Trials, count: int
) -> Iterator[tuple[Tool, list[Hit]]]:
    """Each tool with its best `count` hits in the catalog, usually itself among them."""
    names = {name for tool in catalog for name in (tool.name, tool.original_name)}
    queries = [_query(tool, names) for tool in tools]
    with trials.index(catalog) as index:
        for tool, query in zip(tools, trials.prepared(queries, "Comparing"), strict=True):
            yield tool, index.search(query, count)


def _query(tool: Tool, names: set[str]) -> str:
    """Names are spelled as words, or "unlike get_file" would put that tool first."""
    text = tool.description.strip()[:_QUERY_CHARACTERS] or words(tool.name)
    return _NAME.sub(lambda name: words(name[0]) if name[0] in names else name[0], text)
