"""A spec's schemas as a graph, in which references and `allOf` are already resolved.

Each schema is worked out once, when a tool first reaches it, however many tools share it. A shape
accepts every value that its schema accepts, and may accept more: `oneOf` becomes `anyOf`, and
`not`, `if` and the like are left to the API to enforce.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import Any

from toolscout.catalog import Json
from toolscout.errors import InputError
from toolscout.sources.openapi.keywords import is_nullable, is_pattern, own_keywords, size
from toolscout.sources.openapi.spec import Spec, as_list, as_object, as_text

MAX_INNER_DESCRIPTION = 200
MAX_BARE_ENUM = 300
MAX_PARTS = 1000
"""How many schemas one `allOf`, or one nest of alternatives, may draw on."""

_FRAME_SIZE = size({"properties": {}, "required": [], "additionalProperties": False})
_NULL = {"type": "null"}
_NOTES = {"description", "summary", "title", "example", "examples", "externalDocs", "xml"}

Slot = tuple[str, str | int | None]
"""Where a schema sits in its parent: `("items", None)`, `("properties", "id")`, `("anyOf", 0)`."""


class Shapes:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._known: dict[int, Shape] = {}
        self.problems: dict[str, None] = {}
        """References that could not be followed, each once and in order."""

    def of(self, schema: Any) -> "Shape":
        """Every plain reference to one schema gives the same shape."""
        name = ""
        for _ in range(MAX_PARTS):
            if not _is_plain_reference(schema):
                break
            name, schema = schema["$ref"], self._target(schema["$ref"])
        if id(schema) not in self._known:
            self._known[id(schema)] = Shape(self, schema, name)
        return self._known[id(schema)]

    def merge(self, schema: Any) -> Json:
        """One schema that says what this one, its references and its `allOf` say together."""
        merged: Json = {}
        properties: dict[str, list[Any]] = {}
        patterns: Json = {}
        required: list[Any] = []
        for part in self._parts(schema):
            if "prefixItems" in part:
                merged.pop("items", None)  # It began where another prefix ended.
            patterns |= as_object(part.get("patternProperties"))
            merged |= part
            for name, member in as_object(part.get("properties")).items():
                properties.setdefault(name, []).append(member)
            required += as_list(part.get("required"))
        merged["properties"] = {
            name: members[0] if len(members) == 1 else {"allOf": members}
            for name, members in properties.items()
        }
        merged["required"] = list(dict.fromkeys(name for name in required if isinstance(name, str)))
        merged["patternProperties"] = patterns
        if properties:
            merged.setdefault("type", "object")
        return merged

    def _parts(self, schema: Any) -> list[Json]:
        """What the schema is made of, the most general first and itself last."""
        parts: dict[int, Json] = {}
        pending = [schema]
        while pending and len(parts) < MAX_PARTS:
            part = pending.pop()
            if isinstance(part, dict) and id(part) not in parts:
                parts[id(part)] = part = _without_null_alternative(part)
                if isinstance(part.get("$ref"), str):
                    pending.append(self._target(part["$ref"]))
                pending += as_list(part.get("allOf"))
        return list(parts.values())[::-1]

    def _target(self, reference: str) -> Any:
        try:
            return self._spec.target(reference)
        except InputError as error:
            self.problems[f"{error}; any value is accepted in its place"] = None
            return True


class Shape:
    def __init__(self, shapes: Shapes, source: Any, name: str) -> None:
        self._shapes = shapes
        self._source = source  # Shapes are found by its identity, which this keeps from reuse.
        self.name = name
        self.schema = shapes.merge(source)

    @cached_property
    def outline(self) -> Json:
        """The schema without what it holds."""
        return own_keywords(self.schema, MAX_INNER_DESCRIPTION)

    @cached_property
    def bare_outline(self) -> Json:
        """The outline without prose, examples or a long enum."""
        outline = own_keywords(self.schema, 0, MAX_BARE_ENUM)
        outline.pop("examples", None)
        return outline

    @cached_property
    def alternatives(self) -> list[Any]:
        members = as_list(self.schema.get("oneOf") or self.schema.get("anyOf"))
        lacks_null = members and is_nullable(self.schema) and _NULL not in members
        return [*members, _NULL] if lacks_null else members

    @cached_property
    def members(self) -> list[tuple[Slot, Any]]:
        """The schemas that it holds."""
        return list(self._members())

    @cached_property
    def full_size(self) -> int:
        """About how much is added to a schema by listing the members' outlines."""
        notes = (min(len(note_beside(m)), MAX_INNER_DESCRIPTION) for _, m in self.members)
        return self._size_with(attrgetter("outline")) + sum(notes)

    @cached_property
    def bare_size(self) -> int:
        return self._size_with(attrgetter("bare_outline"))

    def _size_with(self, outline: Callable[["Shape"], Json]) -> int:
        listed = [(key, outline(self._shapes.of(member))) for (_, key), member in self.members]
        return size([self.schema["required"], listed]) + _FRAME_SIZE

    def _members(self) -> Iterator[tuple[Slot, Any]]:
        schema = self.schema
        for name, member in schema["properties"].items():
            yield ("properties", name), member
        patterns = schema["patternProperties"]
        if all(map(is_pattern, patterns)):
            for pattern, member in patterns.items():
                yield ("patternProperties", pattern), member
            if isinstance(schema.get("additionalProperties"), dict):
                yield ("additionalProperties", None), schema["additionalProperties"]
        items = schema.get("items")
        for position, member in enumerate(as_list(schema.get("prefixItems") or items)):
            yield ("prefixItems", position), member
        if isinstance(items, dict):
            yield ("items", None), items
        if self.alternatives and not self._is_own_alternative():
            for position, member in enumerate(self.alternatives):
                yield ("anyOf", position), member

    def _is_own_alternative(self) -> bool:
        """A Cat that extends "one of Cat or Dog" would send a validator round for ever."""
        seen: set[Shape] = set()
        pending = [self]
        while pending and len(seen) < MAX_PARTS:
            found = set(map(self._shapes.of, pending.pop().alternatives))
            if self in found:
                return True
            pending += found - seen
            seen |= found
        return bool(pending)


def note_beside(schema: Any) -> str:
    """The description that a reference gives to this one use of its target."""
    return as_text(schema.get("description")) if _is_plain_reference(schema) else ""


def _without_null_alternative(schema: Json) -> Json:
    """ "X or null" as a nullable X, which is shorter and shows X's description."""
    keyword = "oneOf" if "oneOf" in schema else "anyOf"
    members = as_list(schema.get(keyword))
    others = [member for member in members if as_object(member).get("type") != "null"]
    if len(others) != 1:
        return schema
    rest = {key: value for key, value in schema.items() if key != keyword}
    nullable = len(members) > 1 or is_nullable(schema)
    rest["allOf"] = [*as_list(schema.get("allOf")), *others]
    return rest | {"nullable": True} if nullable else rest


def _is_plain_reference(schema: Any) -> bool:
    return (
        isinstance(schema, dict)
        and isinstance(schema.get("$ref"), str)
        and all(
            key == "$ref" or key in _NOTES or (key.startswith("x-") and key != "x-nullable")
            for key in schema
        )
    )
