"""Rules about a tool's description."""

from collections.abc import Iterator

import regex

from toolscout.catalog import Tool
from toolscout.search.texts import words

_PLACEHOLDER = regex.compile(
    r"\W*(?:(?:TODO|TBD|FIXME)\b|(?i:lorem ipsum|no description|(?:n/a|none|null|todo|tbd)\W*$))"
)
_WORD = regex.compile(r"[\p{Latin}\d]+|[^\p{Latin}\d\W_]{1,2}")
# Words that would fit any tool.
_EMPTY_WORDS = """
    a an and any as be by can for from given in is it of on or some that the this to with you
    action api call data description do does endpoint etc execute function general generic get
    handle handler help helper info information input item manage method misc miscellaneous
    needed operation output perform process processes related request result return run stuff
    task thing tool use used useful utility value various work
"""
_EMPTY = {word.removesuffix("s") for word in _EMPTY_WORDS.split()}
_ENOUGH_WORDS = 3


def missing(tool: Tool) -> Iterator[str]:
    if not tool.description.strip():
        yield "it has no description"


def vague(tool: Tool) -> Iterator[str]:
    text = tool.description.strip()
    said = _stems(text)
    if not text:
        return
    if _PLACEHOLDER.match(text):
        yield f"{text[:80]!r} is a placeholder"
    elif set(said) <= _EMPTY:
        yield f"{text[:80]!r} could describe any tool"
    elif len(said) < _ENOUGH_WORDS and set(said) - _EMPTY <= set(_stems(words(tool.name))):
        yield f"{text[:80]!r} only repeats the name"


def _stems(text: str) -> list[str]:
    """Outside the Latin script, where spaces may be rare, two characters count as a word."""
    return [word.removesuffix("s") for word in _WORD.findall(text.lower())]
