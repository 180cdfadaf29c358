"""Which of the model's requests are worth keeping."""

import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from toolscout.catalog import Tool
from toolscout.quality.languages import Language

MAX_REQUEST_CHARACTERS = 400

_BLANK = regex.compile(r"[\s\p{Cc}\p{Cs}]+")
_BULLET = regex.compile(r"^(?:\d{1,2}[.)]|[-*•]) ")
_NOT_A_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


class Sieve:
    """Remembers every request of every tool: one that two tools share tells neither apart."""

    def __init__(self, existing: Iterable[str]) -> None:
        self.dropped: Counter[str] = Counter()
        self._seen = set(map(_essence, existing))
        self._lock = threading.Lock()

    def keep(self, text: str, language: Language, shown: Iterable[Tool]) -> str | None:
        """The request, cleaned, or None if it is dropped. `shown` are the prompt's tools."""
        query = _BULLET.sub("", _BLANK.sub(" ", text).strip())
        essence = _essence(query)
        with self._lock:
            if not essence or len(query) > MAX_REQUEST_CHARACTERS:
                reason = "empty or too long"
            elif not language.fits(query):
                reason = "in the wrong language"
            elif any(_copies(query, tool) for tool in shown):
                reason = "copied from a definition"
            elif essence in self._seen:
                reason = "duplicate"
            else:
                self._seen.add(essence)
                return query
            self.dropped[reason] += 1
        return None


def _copies(query: str, tool: Tool) -> bool:
    if query == tool.name or _essence(query) == _essence(tool.description):
        return True
    # A name such as `search` or `YouTube` is also a word that people use.
    return "_" in tool.name and tool.name in query


def _essence(text: str) -> str:
    return _NOT_A_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())
