"""Text into the terms that keyword search matches, in any script."""

import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex
import Stemmer

from toolscout.search.texts import words

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(
    rf"(?P<hangul>\p{{Hangul}}+)|(?P<unspaced>[{_UNSPACED}]+)|(?P<cyrillic>\p{{Cyrillic}}+)"
    rf"|(?P<word>[[\p{{L}}\p{{M}}\p{{N}}]--[\p{{Hangul}}\p{{Cyrillic}}{_UNSPACED}]]+)",
    regex.VERSION1,
)
_HAN = regex.compile(r"\p{Han}")
_LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_STOP_WORDS = frozenset(
    """a about am an and any are as at be been but by can could d did do does for from had has have
    he her his how i if in into is it its just ll m me my of on or our please re s she so some t
    than that the their them then there these they this those to us ve was we were what when where
    which who will with would you your""".split()  # noqa: SIM905
)
_LONGEST_REMEMBERED = 64

_english, _russian = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)
_stemming = threading.Lock()


def terms(text: str) -> list[str]:
    found: list[str] = []
    for chunk in text.split():
        found += _remembered(chunk) if len(chunk) <= _LONGEST_REMEMBERED else _analyze(chunk)
    return found


def _analyze(chunk: str) -> tuple[str, ...]:
    folded = words(unicodedata.normalize("NFKC", chunk)).casefold()
    return tuple(term for run in _RUN.finditer(folded) for term in _split(run[0], run.lastgroup))


_remembered = lru_cache(maxsize=2**16)(_analyze)


def _split(run: str, script: str | None) -> Iterator[str]:
    if script == "hangul":
        # Particles follow the noun, so a one-syllable noun survives only as the first syllable.
        yield run[0]
        yield from _bigrams(run)
    elif script == "unspaced":
        yield from _HAN.findall(run) if len(run) > 1 else [run]
        yield from _bigrams(run)
    elif run not in _STOP_WORDS:
        if not run.isascii():
            run = unicodedata.normalize(
                "NFC", _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", run))
            )
        with _stemming:
            stem = (_russian if script == "cyrillic" else _english).stemWord(run)
        yield stem


def _bigrams(run: str) -> Iterator[str]:
    return (run[start : start + 2] for start in range(len(run) - 1))
