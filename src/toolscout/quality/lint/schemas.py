"""Walking a schema that may be invalid or refer to itself."""

from collections.abc import Iterator
from typing import Any

from toolscout.catalog import Json
from toolscout.formats.schema_parts import COMBINATORS, follow_pointer, members, properties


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
    try:
        return follow_pointer(root, reference[1:])
    except LookupError:
        return None


def joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
