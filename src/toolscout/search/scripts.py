"""Words in any script. Where no spaces divide them, overlapping pairs of characters stand in."""

import unicodedata
from collections.abc import Iterator

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(
    rf"(?P<hangul>\p{{Hangul}}+)|(?P<unspaced>[{_UNSPACED}]+)"
    rf"|(?P<word>[[\p{{L}}\p{{M}}\p{{N}}]--[\p{{Hangul}}{_UNSPACED}]]+)",
    regex.VERSION1,
)
_HAN = regex.compile(r"\p{Han}")
_LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")


def split_by_script(text: str) -> Iterator[str]:
    for match in _RUN.finditer(text):
        run = match[0]
        if match.lastgroup == "word":
            bare = _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", run))
            yield unicodedata.normalize("NFC", bare)
            continue
        if match.lastgroup == "hangul" or len(run) == 1:
            # Particles follow the noun, so a one-syllable noun survives only as the first.
            yield run[0]
        else:
            yield from _HAN.findall(run)
        yield from (run[start : start + 2] for start in range(len(run) - 1))
