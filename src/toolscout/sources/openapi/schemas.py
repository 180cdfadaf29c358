"""One tool's schema, cut from the spec's graph to a size that can be delivered.

Shapes are opened breadth first until the budget is spent, so the outer levels are complete and
the work for a tool does not grow with the spec. A shape that stays closed keeps its type and
description and accepts any content: cutting never makes a valid call invalid.
"""

import re
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from toolscout.catalog import Json
from toolscout.sources.openapi.keywords import own_keywords, shorten, size
from toolscout.sources.openapi.shapes import MAX_INNER_DESCRIPTION, Shape, Shapes, note_beside

MAX_INPUT_CHARACTERS = 12_000
MAX_OUTPUT_CHARACTERS = 3_000
MAX_ARGUMENT_DESCRIPTION = 1_000
MAX_LEVELS = 20

_CUT = "(Details left out.)"
_CUT_SIZE = size({"description": _CUT})


def input_schema(shapes: Shapes, arguments: Mapping[str, Any], required: Collection[str]) -> Json:
    """Every argument is listed, whatever the budget; the more there are, the less each says."""
    writer = _Writer(shapes, MAX_INPUT_CHARACTERS, hidden="readOnly")
    limit = min(MAX_ARGUMENT_DESCRIPTION, MAX_INPUT_CHARACTERS // 2 // max(len(arguments), 1))
    schema: Json = {
        "type": "object",
        "properties": {name: writer.argument(name, s, limit) for name, s in arguments.items()},
        **({"required": list(required)} if required else {}),
        # An argument that the operation does not know has no place in the request.
        "additionalProperties": False,
    }
    return writer.finish(schema)


def output_schema(shapes: Shapes, schema: Any) -> Json:
    writer = _Writer(shapes, MAX_OUTPUT_CHARACTERS, hidden="writeOnly")
    return writer.finish(writer.use(schema, level=0))


@dataclass
class _Written:
    """A shape that holds others is written once, however often it is used."""

    shape: Shape
    level: int
    body: Json
    uses: list[Json] = field(default_factory=list)


class _Writer:
    def __init__(self, shapes: Shapes, budget: int, *, hidden: str) -> None:
        self._shapes = shapes
        self._budget = budget
        self._hidden = hidden
        self._written: dict[Shape, _Written] = {}
        self._closed: deque[_Written] = deque()

    def argument(self, name: str, schema: Any, description_limit: int) -> Json:
        shape = self._shapes.of(schema)
        note = note_beside(schema)
        described = shape.schema | {"description": note} if note else shape.schema
        outline = own_keywords(described, description_limit)
        self._budget -= size(name) + size(outline) + 2
        return self._place(shape, outline, level=1)

    def use(self, schema: Any, level: int) -> Json:
        shape = self._shapes.of(schema)
        outline = dict(shape.outline)
        if note := note_beside(schema):
            outline["description"] = shorten(note, MAX_INNER_DESCRIPTION)
        return self._place(shape, outline, level)

    def finish(self, root: Json) -> Json:
        while self._closed:
            self._open(self._closed.popleft())
        definitions: Json = {}
        for written in self._written.values():
            if len(written.uses) == 1:
                written.uses[0] |= written.body
            elif written.body:
                name = _definition_name(written.shape.name, definitions)
                definitions[name] = written.body
                for use in written.uses:
                    use["$ref"] = f"#/$defs/{name}"
        return root | {"$defs": definitions} if definitions else root

    def _place(self, shape: Shape, outline: Json, level: int) -> Json:
        if shape.members:
            if shape not in self._written:
                self._written[shape] = _Written(shape, level, {})
                self._closed.append(self._written[shape])
            self._written[shape].uses.append(outline)
            self._budget -= _CUT_SIZE
        return outline

    def _open(self, written: _Written) -> None:
        shape, body = written.shape, written.body
        if written.level >= MAX_LEVELS or not self._can_afford(shape):
            for use in written.uses:
                use["description"] = f"{use.get('description', '')} {_CUT}".lstrip()
            return
        self._budget -= shape.members_size
        hidden = set()
        for (keyword, key), member in shape.members:
            if keyword == "properties" and self._shapes.of(member).schema.get(self._hidden) is True:
                hidden.add(key)
            elif key is None:
                body[keyword] = self.use(member, written.level + 1)
            elif isinstance(key, int):
                body.setdefault(keyword, []).append(self.use(member, written.level + 1))
            else:
                body.setdefault(keyword, {})[key] = self.use(member, written.level + 1)
        if required := [name for name in shape.schema["required"] if name not in hidden]:
            body["required"] = required
        if shape.schema.get("additionalProperties") is False and _lists_all_keys(shape, body):
            body["additionalProperties"] = False

    def _can_afford(self, shape: Shape) -> bool:
        reserve = _CUT_SIZE * len(shape.members)
        return reserve <= self._budget and reserve + shape.members_size <= self._budget


def _lists_all_keys(shape: Shape, body: Json) -> bool:
    return "anyOf" not in body and (
        "patternProperties" in body or not shape.schema.get("patternProperties")
    )


def _definition_name(reference: str, taken: Json) -> str:
    last = re.sub(r"\.(json|ya?ml)$", "", reference.rpartition("/")[2])
    name = re.sub(r"[^A-Za-z0-9_.-]+", "_", last)[:64] or "Shared"
    while name in taken:
        name += f"_{len(taken)}"
    return name
