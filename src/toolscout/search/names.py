"""Tools that a query names exactly."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from toolscout.catalog import Tool

_PUNCTUATION = "\"'`“”‘’「」()[]{}<>,;:.!?、。"
_QUOTES = "\"'`“‘「"
# Stops at Korean and Japanese letters, as particles follow a name without a space.
_IDENTIFIER = re.compile(r"[A-Za-z0-9_]+(?:[./&-][A-Za-z0-9_]+)*")
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]+")
_SEPARATOR = re.compile(r"[\s,]+")
_OTHER_SCRIPT = re.compile(r"[^\W\x00-\u036f\u1e00-\u1eff]")


class Names:
    """A name that is also a plain word, like `search`, is usually not meant as one in a sentence.

    It counts when it is quoted, stands beside the word "tool" or in text of another script, or
    the query is only names.
    """

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._rows: dict[str, list[int]] = defaultdict(list)
        for row, tool in enumerate(tools):
            self._rows[_normal(tool.name).lower()].append(row)
            if tool.original_name != tool.name:
                self._rows[_normal(tool.original_name).lower()].append(row)

    def rows(self, query: str) -> list[int]:
        query = _normal(query)
        lowered = query.lower()
        if lowered in self._rows:
            return self._spelled(query)
        if self._rows.keys().isdisjoint(_spellings(lowered)):
            return []
        chunks = _SEPARATOR.split(query)
        words = [chunk.strip(_PUNCTUATION) for chunk in chunks]
        known = [word.lower() in self._rows for word in words]
        only_names, other_script = all(known), _OTHER_SCRIPT.search(query)
        named = [
            word
            for place, word in enumerate(words)
            if known[place]
            and (
                only_names
                or not self._is_plain(word)
                or chunks[place][0] in _QUOTES
                or "tool" in words[max(place - 1, 0) : place + 2]
            )
        ]
        named += [
            word
            for word in _IDENTIFIER.findall(query)
            if word.lower() in self._rows and (other_script or not self._is_plain(word))
        ]
        return list(dict.fromkeys(row for word in named for row in self._spelled(word)))

    def _is_plain(self, word: str) -> bool:
        return bool(_PLAIN_WORD.fullmatch(word)) or (word.isalpha() and not word.isascii())

    def _spelled(self, word: str) -> list[int]:
        """The tools with this very spelling, else those that differ only in case."""
        rows = self._rows[word.lower()]
        exact = [r for r in rows if word in (self._tools[r].name, self._tools[r].original_name)]
        return exact or rows


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _spellings(query: str) -> list[str]:
    """Every stretch of the query that could be a name. Most queries are only plain words."""
    words = query.split()
    if query.isascii() and "".join(words).isalnum():
        return words
    words = [chunk.strip(_PUNCTUATION) for chunk in _SEPARATOR.split(query)]
    return words + _IDENTIFIER.findall(query)
