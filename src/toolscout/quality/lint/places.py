"""The file and line where a tool is defined, found by looking for its name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from toolscout.catalog import Tool
from toolscout.errors import InputError
from toolscout.sources.files import parse_json, read_text
from toolscout.sources.loader import catalog_files

_NAMING = re.compile(
    r"""(?:"(?P<key>name|operationId)"|\b(?P<bare>name|operationId))[ \t]*:[ \t]*"""
    r"""(?:(?P<json>"(?:[^"\\\n]|\\.){1,500}")|'?(?P<plain>[^\s'"{\[#,}][^\r\n'#,}]{0,500}))"""
)


class Place(NamedTuple):
    file: Path
    line: int | None


class _Mention(NamedTuple):
    is_operation: bool
    column: int
    place: Place


class Places:
    def __init__(self, sources: Iterable[str]) -> None:
        sources = list(sources)
        self._files = list(_files(sources))
        self._only_file = self._files[0] if len(self._files) == len(sources) == 1 else None
        self._mentions: dict[str, list[_Mention]] = defaultdict(list)
        for file in self._files:
            try:
                for name, mention in _mentions(file):
                    self._mentions[name].append(mention)
            except InputError:
                continue

    def of(self, tool: Tool | None) -> Place | None:
        if tool and (mentions := self._mentions.get(tool.original_name)):
            own_files = {each.place.file for each in self._mentions.get(tool.server or "", ())}
            # Another server's tool or a parameter may have the same name.
            return min(
                mentions,
                key=lambda each: (
                    each.place.file.stem != tool.server,
                    each.place.file not in own_files,
                    not each.is_operation,
                    each.column,
                ),
            ).place
        return Place(self._only_file, None) if self._only_file else None


def _files(sources: list[str]) -> Iterator[Path]:
    """Standard input and pipes cannot be read a second time."""
    for source in sources:
        path = Path(source).expanduser()
        if path.is_dir():
            yield from catalog_files(path, [])
        elif source != "-" and path.is_file():
            yield path


def _mentions(file: Path) -> Iterator[tuple[str, _Mention]]:
    for number, line in enumerate(read_text(file).split("\n"), 1):
        for match in _NAMING.finditer(line):
            try:
                name = parse_json(match["json"], file) if match["json"] else match["plain"].strip()
            except InputError:
                continue
            is_operation = "operationId" in (match["key"], match["bare"])
            yield name, _Mention(is_operation, match.start(), Place(file, number))
