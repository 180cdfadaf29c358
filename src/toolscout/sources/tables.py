"""Requests in a spreadsheet's CSV, whatever its separator and wherever its header row is."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolscout.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
MAX_ROWS_ABOVE_HEADER = 20

_SEPARATORS = ",;\t|"
# In order of preference, for a sheet that has more than one of them.
_HEADINGS = {
    "query": ("query", "queries", "request", "requests", "example", "examples", "utterance"),
    "tools": ("tools", "tool", "toolnames", "toolname"),
    "lang": ("lang", "language", "locale"),
}


def is_table(text: str) -> bool:
    return _find_header(text) is not None


def read_table(text: str, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and its `query`, `tools` and `lang`."""
    found = _find_header(text)
    if found is None:
        raise InputError(f'{path}: no header row has the columns "query" and "tools"; add one')
    separator, header_line, header = found
    columns = {field: _columns(header, field) for field in _HEADINGS}
    for field in ("query", "lang"):
        if len(columns[field]) > 1:
            raise InputError(f'{path}:{header_line}: several columns hold "{field}"; keep one')
    for line, cells in _rows(text, separator, path):
        if line <= header_line or not any(cells) or _headings(cells) == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}:{line}: more cells than the header has; "
                f"put quotes around text that holds {separator!r}"
            )
        if len(cells) <= min(columns["tools"]):
            raise InputError(f'{path}:{line}: the row ends before its "tools" cell; complete it')
        row = {
            field: [cells[position] for position in positions if position < len(cells)]
            for field, positions in columns.items()
        }
        names = [name for cell in row["tools"] for name in _names(cell)]
        query, lang = "".join(row["query"]), "".join(row["lang"])
        yield f"{path}:{line}", {"query": query, "tools": names, "lang": lang}


def _find_header(text: str) -> tuple[str, int, list[str]] | None:
    top = itertools.islice(io.StringIO(text[:100_000], newline=""), MAX_ROWS_ABOVE_HEADER + 1)
    for line, content in enumerate(top, 1):
        for separator in _SEPARATORS:
            header = _headings(next(csv.reader([content], delimiter=separator), []))
            if _columns(header, "query") and _columns(header, "tools"):
                return separator, line, header
    return None


def _headings(cells: list[str]) -> list[str]:
    """Without case, punctuation or numbers, so that "Tool 1" and "Tool 2" are both `tool`."""
    return [re.sub(r"[\W\d_]", "", cell.casefold()) for cell in cells]


def _columns(header: list[str], field: str) -> list[int]:
    heading = next((heading for heading in _HEADINGS[field] if heading in header), None)
    return [position for position, cell in enumerate(header) if cell == heading]


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    # Strict, or one unclosed quote would swallow the rest of the file as a single request.
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{line}: not valid CSV: {error}; check its quotes") from error


def _names(cell: str) -> list[str]:
    """`a, b`, `a; b`, `a | b`, one a line, or a list as JSON or Python prints it."""
    names = re.split(r"[,;|\r\n]", cell.removeprefix("[").removesuffix("]"))
    return [name for text in names if (name := text.strip().strip("'\""))]
