"""The examples file, which is also the only record of what is done.

A row that the model wrote carries `"written": "1:<definition>:<row>"`: the mark's version, a
digest of the tool as it was then, and a digest of the row as it was written. A row that no longer
matches its digest was edited by someone and, like a row without a mark, is never touched.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolscout.catalog import Catalog, Tool
from toolscout.errors import InputError
from toolscout.home import home
from toolscout.sources.files import parse_json, read_text
from toolscout.sources.requests import read_requests

_VERSION = "1"
_MARK = re.compile(rf"{_VERSION}:(\w+):(\w+)")
_BLANK_FILE_BYTES = 64


@dataclass(frozen=True)
class Row:
    line: str
    query: str
    tools: tuple[str, ...]
    lang: str | None
    definition: str | None
    """The digest of the tool that it was written for; None unless `enrich` wrote it."""
    untouched: bool
    """Still as `enrich` wrote it, and so `enrich`'s to replace."""


def definition_digest(tool: Tool) -> str:
    return _digest([tool.name, tool.description, tool.input_schema])


class ExamplesFile:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".jsonl", ".ndjson"):
            raise InputError(f"{path}: enrich writes JSON Lines; give a name that ends in .jsonl")
        self.path = path

    def read(self) -> list[Row]:
        with self._explained():
            if not self.path.exists() or _is_blank(self.path):
                return []
        lines = enumerate(read_text(self.path).split("\n"), 1)
        return [self._row(line.rstrip("\r"), number) for number, line in lines if line.strip()]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps other runs out, and makes the file UTF-8 that rows can be appended to."""
        from filelock import FileLock, Timeout

        with self._explained():
            lock = FileLock(home() / "locks" / f"{_digest(str(self.path.resolve()))}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise InputError(f"{self.path}: another enrich is writing it; wait") from None
        try:
            self._replace(self.read())
            yield
        finally:
            lock.release()

    def append(self, tool: Tool, requests: Mapping[str, Sequence[str]], model: str) -> None:
        """All of a tool's rows in one write, so that an interruption leaves all or none."""
        definition = definition_digest(tool)
        rows = [
            {
                "query": query,
                "tools": [tool.name],
                "lang": lang,
                "source": "model",
                "model": model,
                "written": f"{_VERSION}:{definition}:{_digest([query, [tool.name], lang])}",
            }
            for lang, queries in requests.items()
            for query in queries
        ]
        data = _encoded(json.dumps(row, ensure_ascii=False) for row in rows)
        with self._explained(), self.path.open("a+b", buffering=0) as file:
            if size := file.seek(0, os.SEEK_END):
                file.seek(size - 1)
                data = data if file.read(1) == b"\n" else b"\n" + data
            if file.write(data) != len(data):
                file.truncate(size)
                raise InputError(f"{self.path}: the disk is full; make room and run this again")

    def tidy(self, catalog: Catalog, *, prune: bool) -> list[Row]:
        """Drop rows that newer ones replace, and sort ours, so that diffs stay small."""
        rows = self.read()
        current = {tool.name: definition_digest(tool) for tool in catalog}
        renewed = finished(rows, catalog)

        def obsolete(row: Row) -> bool:
            name = row.tools[0]
            if name not in current:
                return prune
            return row.definition != current[name] and (name, row.lang) in renewed

        rows = [row for row in rows if not (row.untouched and obsolete(row))]
        ours = [row for row in rows if row.definition]
        in_order = iter(sorted(ours, key=lambda row: (row.tools, row.lang or "")))
        rows = [next(in_order) if row.definition else row for row in rows]
        self._replace(rows)
        return rows

    def _row(self, line: str, number: int) -> Row:
        if line.lstrip().startswith("[") or line.strip() == "{":
            raise InputError(
                f"{self.path}:{number}: enrich continues only a file with one request a line; "
                "pass this one as --examples and write to another"
            )
        value = parse_json(line, self.path, number)
        try:
            (request,) = read_requests([value])
        except ValueError as error:
            reason = str(error).removeprefix("row 1: ")
            raise InputError(f"{self.path}:{number}: {reason}") from error
        mark = _MARK.fullmatch(str(value.get("written")))
        definition, digest = mark.groups() if mark else (None, None)
        untouched = digest == _digest([value.get(key) for key in ("query", "tools", "lang")])
        return Row(line, request.query, request.tools, request.lang, definition, untouched)

    def _replace(self, rows: list[Row]) -> None:
        data = _encoded(row.line for row in rows)
        with self._explained():
            target = self.path.resolve()
            if not target.exists():
                target.touch()
            if target.read_bytes() == data:
                return
            draft = target.with_name(f".{target.name}.tmp")
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                shutil.copymode(target, draft)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            path = error.filename or self.path
            raise InputError(f"{path}: {error.strerror}; check that it can be written") from error


def finished(rows: Iterable[Row], catalog: Catalog) -> set[tuple[str, str | None]]:
    """The tools and languages that have a row written for the tool as it is now."""
    current = {tool.name: definition_digest(tool) for tool in catalog}
    return {
        (name, row.lang)
        for row in rows
        for name in row.tools
        if row.definition and row.definition == current.get(name)
    }


def _is_blank(path: Path) -> bool:
    if path.stat().st_size > _BLANK_FILE_BYTES:
        return False
    data = path.read_bytes()
    return not data.decode(json.detect_encoding(data), "replace").strip()


def _encoded(lines: Iterable[str]) -> bytes:
    # A lone surrogate comes out as the JSON escape that it came in as.
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
