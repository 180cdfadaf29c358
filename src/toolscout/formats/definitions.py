"""Tool definitions as MCP and the providers write them, read into `Tool`."""

import json
from collections.abc import Iterator
from typing import Any

from toolscout.catalog import Json, Tool
from toolscout.errors import InputError
from toolscout.formats.schema import normalize_input_schema

_GROUP_KEYS = ("tools", "functions", "functionDeclarations", "function_declarations", "result")
_INPUT_KEYS = (
    "inputSchema",
    "input_schema",
    "parametersJsonSchema",
    "parameters_json_schema",
    "parameters",
)
_OUTPUT_KEYS = (
    "outputSchema",
    "output_schema",
    "responseJsonSchema",
    "response_json_schema",
    "response",
)


def find_definitions(value: Any, server: str | None = None) -> Iterator[tuple[Any, str | None]]:
    """Each definition inside lists, results and namespaces, with the server that holds it."""
    if isinstance(value, list):
        for item in value:
            yield from find_definitions(item, server)
        return
    if isinstance(value, dict):
        for key in _GROUP_KEYS:
            if isinstance(value.get(key), list | dict):
                yield from find_definitions(value[key], _group_name(value) or server)
                return
    yield value, server


def read_tool(definition: Any, server: str | None = None) -> Tool:
    if not isinstance(definition, dict):
        raise InputError(f"expected a tool definition, got {json.dumps(definition)[:40]}")
    if isinstance(definition.get("function"), dict):
        definition = {**definition, **definition["function"]}
    output_schema = _first(definition, _OUTPUT_KEYS)
    annotations = definition.get("annotations")
    examples = definition.get("examples")
    return Tool(
        definition.get("name", ""),
        definition.get("description") or _text(definition.get("title")) or "",
        normalize_input_schema(_first(definition, _INPUT_KEYS)),
        output_schema=output_schema if isinstance(output_schema, dict) else None,
        annotations=annotations if isinstance(annotations, dict) else {},
        server=_text(definition.get("server")) or server,
        category=_text(definition.get("category")),
        examples=[text for text in examples if _text(text)] if isinstance(examples, list) else (),
        original_name=_text(definition.get("originalName")) or "",
    )


def write_tool(tool: Tool) -> Json:
    """MCP's shape, plus the fields that `read_tool` needs to give the same tool back."""
    optional = {
        "outputSchema": tool.output_schema,
        "annotations": tool.annotations,
        "server": tool.server,
        "category": tool.category,
        "examples": list(tool.examples),
        "originalName": tool.original_name if tool.original_name != tool.name else None,
    }
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        **{key: value for key, value in optional.items() if value},
    }


def _group_name(group: Json) -> str | None:
    about = group.get("server_info") or group.get("serverInfo")
    if isinstance(about, dict):
        return _text(about.get("name"))
    return _text(group.get("name") if group.get("type") == "namespace" else group.get("server"))


def _first(definition: Json, keys: tuple[str, ...]) -> Any:
    return next((definition[key] for key in keys if definition.get(key) is not None), None)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value.strip() else None
