"""Rules about what the model is told of each parameter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from toolscout.catalog import Json, Tool
from toolscout.formats.schema_parts import members, properties
from toolscout.quality.lint.schemas import alternatives, joined, subschemas
from toolscout.search.texts import words

_READ_CHARACTERS = 1000
_QUOTED = r"""['"`][\w.+/-]{1,40}['"`]"""
_VALUE = rf"(?:{_QUOTED}|[\w+/-]{{1,40}})"
_GLOSS = r"(?: \([^()]{0,80}\))?"
_BETWEEN = r"(?:,? (?:or|and) |, ?| ?\| ?)"
_ANNOUNCEMENT = (
    r"\b(?:one of(?: the following)?|(?:must|can) be(?: either|(?=:))|(?:options|choices)(?=:| are)"
    r"|(?:allowed|valid|possible|accepted|supported|available) (?:values|options))(?: are)?:? "
)
# Later sentences and conditions quote other things, such as tools and parameters.
_OPENING = r"^(?:(?!\b(?:if|when|from|by|unless)\b)[^.])*?"
_CHOICES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_ANNOUNCEMENT}[\[(]?({_VALUE}{_GLOSS}(?:{_BETWEEN}{_VALUE}{_GLOSS})+)(?:[.;\])]|$)",
        rf"{_ANNOUNCEMENT}([-*] {_QUOTED}.*? [-*] {_QUOTED})",
        rf"{_OPENING}({_QUOTED}{_GLOSS}(?:, {_QUOTED}{_GLOSS})*,? or {_QUOTED})",
        rf"{_OPENING}(?:: |either )({_VALUE}(?:, {_VALUE})*,? or {_VALUE})(?:[.)]|$)",
        # Two in brackets, like "(user or team)", are usually kinds of value, not values.
        rf"{_OPENING}\(({_VALUE}(?:, {_VALUE})+,? or {_VALUE})\)",
    )
]
_OPEN_LIST = re.compile(
    r"\be\.g\b|\b(?:examples?|such as|like|etc|includ\w+|separated|instance|or an?)\b|\.\.\.",
    re.IGNORECASE,
)
# A name that ends in one of these leaves no unit or form to guess.
_PLAIN_NAME = re.compile(
    r"\b(?:branch|content|count|directory|email|file|line|message|name|path|text|title|url)s?$"
)
_DATE_NAME = re.compile(
    r"(?:^| )(?:date|datetime|timestamp|birthday|birthdate|dob|deadline)(?: (?:from|to))?$"
    r"|^date of |(?:ed|expires|due|starts?|ends?) at$|^(?:start|end) time$|^(?:since|until)$"
)
_DATE_TEXT = re.compile(r"(?:the |an? )?(?:\w+ )?date\b(?! format| field| range)", re.IGNORECASE)
_DATE_FORM = re.compile(
    r"yy|hh:mm|\biso|rfc|unix|epoch|%[ymd]|\d[-/:.]\d|\d{4}|format|natural language",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Parameter:
    name: str
    path: str
    schemas: list[Json]

    def has(self, *keys: str) -> bool:
        return any(key in schema for schema in self.schemas for key in keys)

    @property
    def description(self) -> str:
        texts = (schema.get("description") for schema in self.schemas)
        text = " ".join(text[:_READ_CHARACTERS] for text in texts if isinstance(text, str))
        return " ".join(text[:_READ_CHARACTERS].split())

    @property
    def is_free_text(self) -> bool:
        types = [name for schema in self.schemas for name in members(schema, "type")]
        return "string" in types and not self.has("enum", "const", "format", "pattern")


def untyped(tool: Tool) -> Iterator[str]:
    for parameter in _arguments(tool):
        if not parameter.has("type", "enum", "const", "properties", "items", "$ref"):
            yield f"{parameter.path!r} has no type"


def undescribed(tool: Tool) -> Iterator[str]:
    for parameter in _arguments(tool):
        # A list of values, a format or named fields explain a parameter as well as prose does.
        parts = [part for schema in parameter.schemas for part in (schema, schema.get("items"))]
        explained = any(
            key in schema
            for part in parts
            for schema in alternatives(part, tool.input_schema)
            for key in ("enum", "const", "format", "properties")
        )
        # So does a docstring's "name: meaning", left in the tool's description.
        documented = re.search(
            rf"(?<!\w){re.escape(parameter.name)}(?:`|\**(?: \([^()\n]*\))?:)", tool.description
        )
        plain = _PLAIN_NAME.search(words(parameter.name))
        if not (parameter.description or explained or documented or plain):
            yield f"{parameter.path!r} has no description"


def choices_in_prose(tool: Tool) -> Iterator[str]:
    for parameter in _parameters(tool):
        if parameter.is_free_text and (choices := _closed_list(parameter.description)):
            yield f"{parameter.path!r} lists its values only in prose ({choices[:80]})"


def unformatted_dates(tool: Tool) -> Iterator[str]:
    for parameter in _parameters(tool):
        text = parameter.description
        if (
            parameter.is_free_text
            and (_DATE_NAME.search(words(parameter.name)) or _DATE_TEXT.match(text))
            and not (_DATE_FORM.search(text) or parameter.has("examples", "example"))
        ):
            yield f"{parameter.path!r} is a date or time in no stated form"


def _arguments(tool: Tool) -> Iterator[_Parameter]:
    """The top level. Deeper down, the parent's description often explains a field."""
    root = tool.input_schema
    for name, member in properties(root).items():
        yield _Parameter(name, name, alternatives(member, root))


def _parameters(tool: Tool) -> Iterator[_Parameter]:
    root = tool.input_schema
    for path, schema in subschemas(root):
        for name, member in properties(schema).items():
            yield _Parameter(name, joined(path, name), alternatives(member, root))


def _closed_list(text: str) -> str | None:
    for pattern in _CHOICES:
        if match := pattern.search(text):
            sentence_end = f"{text}. ".index(". ", match.end(1))
            if not _OPEN_LIST.search(text, 0, sentence_end + 1):
                return match[1]
    return None
