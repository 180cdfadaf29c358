"""What callers pass to an index, checked before any work so that a mistake always shows."""

from collections.abc import Iterable
from numbers import Integral, Real

from toolscout.errors import InputError
from toolscout.search.texts import encodable

# `int` first, as asking an abstract class is slow.
_WHOLE = (int, Integral)


def checked_query(query: str) -> str:
    if not isinstance(query, str):
        raise InputError(f"the query must be text, not {type(query).__name__}")
    if not (text := query.strip()):
        raise InputError("the query is empty; say what the tool should do")
    return encodable(text)


def checked_count(name: str, count: int) -> int:
    if not isinstance(count, _WHOLE) or count < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {count!r}")
    return int(count)


def checked_threshold(threshold: float) -> float:
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"threshold must be a number from 0 to 1, not {threshold!r}")
    return threshold


def checked_texts(name: str, texts: str | Iterable[str]) -> list[str]:
    """One text stands for a list of one."""
    listed = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else list(texts)
    for text in listed:
        if not isinstance(text, str):
            raise InputError(f"{name} must be text or a list of texts, not {type(text).__name__}")
    return listed
