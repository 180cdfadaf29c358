"""The dialects that tool schemas come in, turned into plain JSON Schema."""

import json
from typing import Any

from toolscout.catalog import Json
from toolscout.errors import InputError

_JSON_TYPES = {"array", "boolean", "integer", "null", "number", "object", "string"}
_PYTHON_TYPES = {
    "bool": "boolean",
    "dict": "object",
    "float": "number",
    "int": "integer",
    "list": "array",
    "str": "string",
    "tuple": "array",
}
_HOLD_SCHEMAS = (
    "additionalProperties",
    "allOf",
    "anyOf",
    "items",
    "not",
    "oneOf",
    "prefixItems",
)
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")


def normalize_input_schema(schema: Any) -> Json:
    if isinstance(schema, str):
        try:
            schema = json.loads(schema)
        except (ValueError, RecursionError) as error:
            raise InputError("its input schema is text that is not JSON") from error
    if schema is None or schema == {}:
        return {"type": "object", "properties": {}}
    if not isinstance(schema, dict):
        raise InputError("its input schema is not an object")
    normal: Json = _normalize(schema)
    if normal.get("type", "object") != "object":
        raise InputError(f"its input schema has type {normal['type']!r}; it must be 'object'")
    return normal if "type" in normal else {"type": "object", **normal}


def _normalize(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_normalize(member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    normal = dict(schema)
    for key in _HOLD_SCHEMAS:
        if key in normal:
            normal[key] = _normalize(normal[key])
    for key in _HOLD_NAMED_SCHEMAS:
        if isinstance(normal.get(key), dict):
            normal[key] = {name: _normalize(member) for name, member in normal[key].items()}
    if isinstance(normal.get("type"), str):
        _normalize_type(normal)
    return normal


def _normalize_type(schema: Json) -> None:
    """Gemini writes types in capitals and marks null with `nullable`; others write Python's."""
    name = schema["type"].lower()
    name = _PYTHON_TYPES.get(name, name)
    if name in ("any", "type_unspecified"):
        del schema["type"]
    elif name in _JSON_TYPES:
        schema["type"] = [name, "null"] if schema.pop("nullable", None) is True else name
