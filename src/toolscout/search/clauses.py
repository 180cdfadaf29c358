"""Splitting a compound request into the things that it asks for."""

import re

MAX_CLAUSES = 6
_SHORTEST_CLAUSE_BYTES = 6

_BREAK = re.compile(
    r"""
    (?<=[.?!;])\s+ | (?<=[。？！；]) | \n+
    | ,?\s+(?:and\s+then|and\s+also|and|then|also|plus|as\s+well\s+as|after\s+that|along\s+with),?\s+
    # Korean: connective endings and conjunctions. A quoting -다고 or -라고 joins nothing.
    | (?<=[가-힣]고)(?<![다라냐자려말]고),?\s+(?!싶|있|계[시세]|나서)
    | (?<=[가-힣])(?:이?랑|고\s나서),?\s+ | (?<=[가-힣]{2})[와과]\s+ | \s(?:그리고|다음에|뒤에|후에|김에|및),?\s+
    | (?<=[아어해여찾봐]서),?\s+
    # Japanese: the te-form before a new phrase, a comma after a verb, and conjunctions.
    | (?<=[てでしりと])、 | (?<=[しっいんえけべめれせ見]て)(?:から、?)?(?=[\u30a1-\u30fa\u4e00-\u9fff\dA-Za-z]|そ[のこれ])(?![下欲頂])
    | (?<=[\u30a1-\u30fc\u4e00-\u9fff]{2})と(?=[\u30a1-\u30fa\u4e00-\u9fff]{2})
    | 、?(?:それから|それと|そして|ついでに|その後で?|あとは?、)、?
    # Chinese.
    | ，?(?:然后|并且|另外|顺便)
    """,  # noqa: E501
    re.VERBOSE | re.IGNORECASE,
)


def clauses(text: str) -> list[str]:
    """The request's parts, or nothing if it has only one."""
    parts = [part.strip(" ,、") for part in _BREAK.split(text)]
    parts = [part for part in parts if len(part.encode()) >= _SHORTEST_CLAUSE_BYTES]
    if len(parts) > MAX_CLAUSES:
        size = -(-len(parts) // MAX_CLAUSES)
        parts = [" ".join(parts[start : start + size]) for start in range(0, len(parts), size)]
    return parts if len(parts) > 1 else []
