"""`load`: any mix of sources into one catalog."""

import json
import os
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from toolscout.catalog import Catalog, Tool, qualify
from toolscout.errors import InputError, ToolscoutWarning
from toolscout.formats.definitions import find_definitions, read_tool
from toolscout.sources.files import check_depth, parse_json, read_text
from toolscout.sources.requests import RequestSource, check_tools_exist, read_requests


def load(*sources: Any, examples: RequestSource | None = None) -> Catalog:
    """Read tools from files or Python values, and attach example requests to them.

    A tool that cannot be read is left out with a `ToolscoutWarning`, and is listed in the
    catalog's `problems`.
    """
    if not sources:
        raise InputError("load() needs at least one file or list of tools")
    tools: list[Tool] = []
    problems: list[str] = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            found = _read_tools(parse_json(read_text(path), path), str(path), problems)
            server = path.stem
        else:
            server = f"source{number}"
            found = _read_tools(source, f"source {number}", problems)
        if len(sources) > 1:
            found = [replace(tool, server=tool.server or server) for tool in found]
        tools += found
    for problem in problems:
        warnings.warn(problem, ToolscoutWarning, stacklevel=2)
    catalog = Catalog(qualify(tools), problems=problems)
    return catalog if examples is None else attach_examples(catalog, examples)


def attach_examples(catalog: Catalog, source: RequestSource) -> Catalog:
    requests = read_requests(source)
    check_tools_exist(requests, catalog)
    queries = defaultdict(list)
    for request in requests:
        for name in request.tools:
            queries[name].append(request.query)
    return Catalog(
        (
            replace(tool, examples=tuple(dict.fromkeys([*tool.examples, *queries[tool.name]])))
            for tool in catalog
        ),
        problems=catalog.problems,
    )


def _read_tools(value: Any, origin: str, problems: list[str]) -> list[Tool]:
    tools: list[Tool] = []
    skipped = []
    positions: dict[tuple[str | None, str], int] = {}
    value = list(value) if isinstance(value, tuple | Catalog) else value
    for position, (definition, server) in enumerate(find_definitions(value), 1):
        try:
            tool = definition if isinstance(definition, Tool) else _read(definition, server)
        except InputError as error:
            skipped.append(f"{origin}: tool {position} was left out: {error}")
            continue
        first = positions.setdefault((tool.server, tool.name), position)
        if first != position:
            raise InputError(
                f"{origin}: tools {first} and {position} are both named {tool.name!r}; "
                "rename or remove the duplicate"
            )
        tools.append(tool)
    if not tools:
        raise InputError(skipped[0] if skipped else f"{origin}: it lists no tools")
    problems += skipped
    return tools


def _read(definition: Any, server: str | None) -> Tool:
    if hasattr(definition, "model_dump"):
        definition = definition.model_dump(mode="json", by_alias=True, exclude_none=True)
    check_depth(definition)
    try:
        # The round trip proves that it is JSON, and keeps the caller's later edits out.
        definition = json.loads(json.dumps(definition, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"it is not plain JSON: {error}") from error
    return read_tool(definition, server)
