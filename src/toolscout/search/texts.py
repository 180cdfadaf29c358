"""The texts that stand for a tool."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from toolscout.catalog import Tool
from toolscout.catalog.tool import well_formed

MAX_TEXT_CHARACTERS = 4000

_WORD_BREAK = re.compile(r"[\s_./:-]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """`getHTTPStatus_v2` as `get http status v2`."""
    return _WORD_BREAK.sub(" ", name).strip().lower() or name


def headline(tool: Tool) -> str:
    return f"{words(tool.name)}: {tool.description.strip()}"


def fields(schema: Any) -> list[str]:
    """A schema's top-level properties, each as `name: description`."""
    return [
        f"{words(name)}: {about}" if (about := _description(member)) else words(name)
        for name, member in _properties(schema)
    ]


def with_parameters(tool: Tool) -> str:
    parameters = fields(tool.input_schema)
    return f"{headline(tool)} Parameters: {'; '.join(parameters)}" if parameters else headline(tool)


def returns(tool: Tool) -> str:
    return "; ".join(filter(None, [_description(tool.output_schema), *fields(tool.output_schema)]))


def keywords(tool: Tool) -> str:
    """Everything that keyword search may match, between separators that count as space."""
    parts = [tool.name, tool.description]
    for name, member in _properties(tool.input_schema):
        parts += [name, _description(member)]
    return "\x1e".join(["\x1f".join(parts), *tool.examples])


def encodable(text: str) -> str:
    """Cut to the limit, and without the lone surrogates that JSON and argv can carry."""
    return well_formed(text[:MAX_TEXT_CHARACTERS])


def _properties(schema: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(schema, dict) and isinstance(schema.get("properties"), dict):
        yield from ((str(name), member) for name, member in schema["properties"].items())


def _description(schema: Any) -> str:
    about = schema.get("description") if isinstance(schema, dict) else None
    return about.strip() if isinstance(about, str) else ""
