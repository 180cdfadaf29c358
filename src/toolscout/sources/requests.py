"""Labelled requests: the rows of examples, queries and conversations files."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolscout.catalog import Catalog
from toolscout.errors import InputError
from toolscout.sources.files import read_json_lines

RequestSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class Request:
    query: str
    tools: tuple[str, ...]
    """All are needed. None means that no tool fits."""
    lang: str | None
    place: str


def read_requests(source: RequestSource) -> list[Request]:
    return [_read_request(row, place) for place, row in _rows(source)]


def read_conversations(source: RequestSource) -> list[list[Request]]:
    """Rows with `turns`; a plain request is a conversation of one turn."""
    conversations = []
    for place, row in _rows(source):
        if not isinstance(row, Mapping) or "turns" not in row:
            conversations.append([_read_request(row, place)])
        elif isinstance(row["turns"], list) and row["turns"]:
            conversations.append(
                [
                    _read_request(turn, f"{place}, turn {number}", row.get("lang"))
                    for number, turn in enumerate(row["turns"], 1)
                ]
            )
        else:
            raise InputError(f'{place}: "turns" must be a list of requests')
    return conversations


def check_tools_exist(requests: Iterable[Request], catalog: Catalog) -> None:
    for request in requests:
        for name in request.tools:
            try:
                catalog.require(name)
            except InputError as error:
                raise InputError(f"{request.place}: {error}; correct or remove it") from None


def _rows(source: RequestSource) -> Iterable[tuple[str, Any]]:
    if isinstance(source, str | os.PathLike):
        return read_json_lines(Path(source).expanduser())
    return ((f"row {number}", row) for number, row in enumerate(source, 1))


def _read_request(row: Any, place: str, lang: Any = None) -> Request:
    if not isinstance(row, Mapping):
        raise InputError(f'{place}: expected an object with "query" and "tools"')
    query, tools, lang = row.get("query"), row.get("tools"), row.get("lang", lang)
    if not isinstance(query, str) or not query.strip():
        raise InputError(f'{place}: "query" is missing or empty')
    if isinstance(tools, str):
        tools = [tools]
    if not isinstance(tools, list | tuple) or not all(isinstance(name, str) for name in tools):
        raise InputError(f'{place}: "tools" must be a list of tool names')
    return Request(query, tuple(dict.fromkeys(tools)), str(lang) if lang else None, place)
