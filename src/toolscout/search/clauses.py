"""Splitting a compound request into the things that it asks for."""

import re
from functools import cache

MAX_CLAUSES = 6
_SHORTEST_CLAUSE_BYTES = 6

_SENTENCES = [r"(?<=[.?!;])\s+", r"\n+"]
_ENGLISH = [r",?\s(?:and then|and also|and|then|also|plus|as well as|after that|along with),?\s"]
_KOREAN = [
    # -고 joins verbs, except where it quotes (-다고) or leads into an auxiliary (-고 싶다).
    r"(?<=[가-힣]고)(?<![다라냐자려말]고),?\s(?!싶|있|계[시세]|나서)",
    r"(?<=[가-힣])(?:이?랑|고\s나서),?\s",
    r"(?<=[가-힣]{2})[와과]\s",
    r"(?<=[아어해여찾봐]서),?\s",
    r"\s(?:그리고|다음에|뒤에|후에|김에|및),?\s",
]
_WORD_START = r"[ァ-ー一-鿿\dA-Za-z]"
_JAPANESE = [
    r"(?<=[。？！；])",
    r"(?<=[てでしりと])、",
    # The te-form joins verbs, except where an auxiliary follows (て下さい).
    rf"(?<=[しっいんえけべめれせ見]て)(?:から、?)?(?={_WORD_START}|そ[のこれ])(?![下欲頂])",
    rf"(?<={_WORD_START}{{2}})と(?={_WORD_START}{{2}})",
    r"、?(?:それから|それと|そして|ついでに|その後で?|あとは?、)、?",
]
_CHINESE = [r"，?(?:然后|并且|另外|顺便)"]


def clauses(text: str) -> list[str]:
    """The request's parts, or nothing if it has only one."""
    parts = _breaks(text.isascii()).split(text)
    if len(parts) == 1:
        return []
    parts = [part.strip(" ,、") for part in parts]
    parts = [part for part in parts if len(part.encode()) >= _SHORTEST_CLAUSE_BYTES]
    if len(parts) > MAX_CLAUSES:
        size = -(-len(parts) // MAX_CLAUSES)
        parts = [" ".join(parts[start : start + size]) for start in range(0, len(parts), size)]
    return parts if len(parts) > 1 else []


@cache
def _breaks(ascii_only: bool) -> re.Pattern[str]:
    """Wide character classes are slow to compile, so they wait for a text that needs them."""
    others = [] if ascii_only else [*_KOREAN, *_JAPANESE, *_CHINESE]
    return re.compile("|".join([*_SENTENCES, *(f"(?i:{rule})" for rule in _ENGLISH), *others]))
