"""What a conversation is made of on every provider, and what each provider's module supplies."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from toolscout.catalog import Json

_REFUSED_AT_ROOT = ("allOf", "anyOf", "oneOf", "not", "enum", "const")
_PROPERTY_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


@dataclass(frozen=True, slots=True)
class Definition:
    """A tool as the model sees it, under a name that every provider accepts."""

    name: str
    description: str
    input_schema: Json


@dataclass(frozen=True, slots=True)
class Call:
    """A call as the model wrote it. Its arguments may be anything, JSON text included."""

    id: str | None
    name: str
    arguments: Any
    cut_off: bool = False
    """The reply was stopped here, so even readable arguments may be incomplete."""
    native_search: bool = False

    @property
    def dropped(self) -> bool:
        """The provider found the call invalid, and says only that there was one."""
        return self.cut_off and not self.name and not self.id


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True, slots=True)
class Answer:
    """What the model is told in return for one call."""

    parts: Sequence[str | Image]
    is_error: bool = False
    loaded: Sequence[Definition] = ()
    """Tools to hand over through the provider's own deferred loading."""

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self) -> list[Image]:
        return [part for part in self.parts if isinstance(part, Image)]


class Wire(ABC):
    """One provider's JSON. The methods for deferred loading matter only where `has_native`."""

    response_key: ClassVar[tuple[str, ...]]
    """A whole response has one of these."""
    has_native: ClassVar[bool] = False
    loads_unasked: ClassVar[bool] = False
    """Whether tools can be loaded natively outside the answer to a search."""

    @abstractmethod
    def tools(self, definitions: Sequence[Definition]) -> list[Json]: ...

    @abstractmethod
    def calls(self, response: Json) -> list[Call]: ...

    @abstractmethod
    def answers(self, answered: Sequence[tuple[Call, Answer]]) -> list[Json]:
        """The messages that answer all the calls of one response."""

    @abstractmethod
    def aside(self, answer: Answer) -> list[Json]:
        """The messages that tell the model something that it did not ask for."""

    def native_tools(
        self, search: Definition, others: Sequence[Definition], loaded: Sequence[Definition]
    ) -> list[Json]:
        return self.tools([*others, search])

    def loaded_names(self, messages: Sequence[Any]) -> set[str]:
        """The tools that these messages load natively."""
        return set()

    def lost_context(self, response: Json) -> bool:
        """Whether the provider says that it dropped earlier messages on its own side."""
        return False

    def in_context(self, messages: Sequence[Any]) -> Sequence[Any]:
        """The messages that the provider still shows to the model."""
        return messages


def plain(value: Any) -> Any:
    """An SDK's objects as the JSON values that they stand for."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    return value


def walk(value: Any) -> Iterator[Any]:
    """A JSON value and everything inside it, at any depth."""
    waiting = [value]
    while waiting:
        yield (value := waiting.pop())
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list | tuple):
            waiting += value


def of_type(value: Any, *types: str) -> Iterator[Json]:
    return (node for node in walk(value) if isinstance(node, dict) and node.get("type") in types)


def since_last(messages: Sequence[Any], block_type: str) -> Sequence[Any]:
    """The messages from the last one that holds such a block; all of them if none does."""
    marked = [place for place, message in enumerate(messages) if any(of_type(message, block_type))]
    return messages[marked[-1] :] if marked else messages


def is_declarable(schema: Json) -> bool:
    """Whether providers take this schema unchanged. One that they refuse fails every request."""
    return (
        schema.get("type") == "object"
        and not any(keyword in schema for keyword in _REFUSED_AT_ROOT)
        and all(_PROPERTY_NAME.fullmatch(name) for name in _properties(schema))
        and all("items" in array for array in of_type(schema, "array"))
    )


def declarable(schema: Json) -> Json:
    """The schema, loosened where providers refuse it. Calls are checked against the original."""
    if is_declarable(schema):
        return schema
    properties: Json = {}
    for keyword in ("allOf", "anyOf", "oneOf"):
        for branch in branches if isinstance(branches := schema.get(keyword), list) else ():
            properties |= _properties(branch)
    loose: Json = plain(
        {key: value for key, value in schema.items() if key not in _REFUSED_AT_ROOT}
        | {"type": "object", "properties": properties | _properties(schema)}
    )
    for array in of_type(loose, "array"):
        array.setdefault("items", {})
    return loose


def _properties(schema: Any) -> Json:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return properties if isinstance(properties, dict) else {}
