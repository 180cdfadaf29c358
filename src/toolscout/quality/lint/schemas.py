"""Walking a schema that may be invalid or refer to itself."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from toolscout.catalog import Json

COMBINATORS = ("allOf", "anyOf", "oneOf")


def subschemas(schema: Any, path: str = "") -> Iterator[tuple[str, Json]]:
    """The schema and each one inside it, with paths such as `filters[].field`."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for name, member in properties(schema).items():
        yield from subschemas(member, joined(path, name))
    for key, inner in (("items", f"{path}[]"), ("prefixItems", f"{path}[]")):
        for member in members(schema, key):
            yield from subschemas(member, inner)
    for key in (*COMBINATORS, "if", "then", "else", "not"):
        for member in members(schema, key):
            yield from subschemas(member, path)
    yield from subschemas(schema.get("additionalProperties"), joined(path, "*"))
    for key in ("$defs", "definitions", "patternProperties"):
        if isinstance(schema.get(key), dict):
            for name, member in schema[key].items():
                yield from subschemas(member, joined(path, name))


def alternatives(schema: Any, root: Json) -> list[Json]:
    """The schema with all that it refers to or combines: whatever describes the same value."""
    found: dict[int, Json] = {}
    waiting = [schema]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict) and id(each) not in found:
            found[id(each)] = each
            waiting += [member for key in COMBINATORS for member in members(each, key)]
            waiting.append(resolve(each.get("$ref"), root))
    return list(found.values())


def resolve(reference: Any, root: Json) -> Any:
    """What a JSON pointer such as `#/$defs/Item` names, or None."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        try:
            key = step.replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError):
            return None
    return target


def properties(schema: Json) -> Json:
    found = schema.get("properties")
    return found if isinstance(found, dict) else {}


def members(schema: Json, key: str) -> list[Any]:
    value = schema.get(key, [])
    return value if isinstance(value, list) else [value]


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
