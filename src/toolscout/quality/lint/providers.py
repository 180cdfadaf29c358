"""Rules about what providers and hosts refuse or cut."""

import json
import re
from collections.abc import Iterator

from toolscout.catalog import Tool
from toolscout.formats.declarable import REFUSED_AT_ROOT, lacks_items, refused_parameters
from toolscout.formats.schema_parts import COMBINATORS
from toolscout.quality.lint.schemas import subschemas

MAX_DEFINITION_BYTES = 10_000
# Claude Code cuts a description here.
MAX_DESCRIPTION_BYTES = 2048

_TOOL_NAMES = {
    "Anthropic": re.compile(r"[A-Za-z0-9_-]{1,128}"),
    "OpenAI": re.compile(r"[A-Za-z0-9_-]{1,64}"),
    "Gemini": re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}"),
}


def refused_name(tool: Tool) -> Iterator[str]:
    refusing = [name for name, legal in _TOOL_NAMES.items() if not legal.fullmatch(tool.name)]
    if refusing:
        yield f"the name is refused by {', '.join(refusing)}"


def refused_schema(tool: Tool) -> Iterator[str]:
    root = tool.input_schema
    for key in REFUSED_AT_ROOT:
        if key in root:
            refusing = "Anthropic and OpenAI refuse" if key in COMBINATORS else "OpenAI refuses"
            yield f"{refusing} {key!r} at the root"
    for name in refused_parameters(root):
        yield f"Anthropic refuses the parameter name {name!r}"
    for path, schema in subschemas(root):
        if lacks_items(schema):
            yield f"OpenAI refuses the array {path!r} without 'items'"


def oversized(tool: Tool) -> Iterator[str]:
    description = _size(tool.description)
    if description > MAX_DESCRIPTION_BYTES:
        yield f"the description is {description:,} bytes, over {MAX_DESCRIPTION_BYTES:,}"
    schema = json.dumps(tool.input_schema, ensure_ascii=False, separators=(",", ":"))
    if (whole := description + _size(schema)) > MAX_DEFINITION_BYTES:
        yield f"the definition is {whole:,} bytes, over {MAX_DEFINITION_BYTES:,}"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
