"""Reads the training data as families of look-alike tools, each with its requests."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolscout import Tool
from toolscout.search import texts

OWN_DATA = Path(__file__).parent / "data"
DEMO = Path(__file__).parents[1] / "src/toolscout/data/demo"
PUBLIC_SETS = ("bfcl_static", "clinc150", "metatool", "seal_tools")
UNSEEN_SETS = ("bfcl_live", "functionchat_ko", "massive", "restbench_tmdb", "stabletoolbench")
# Their descriptions echo the wording of restbench_tmdb, which is to stay unseen.
EXCLUDED_APIS = ("library", "space-missions", "video-games")

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Wording:
    """The texts that an index embeds for one tool."""

    headline: str
    with_parameters: str
    words: str


@dataclass(frozen=True)
class Target:
    """A tool to be found, worded in one language or several."""

    name: str
    wordings: tuple[Wording, ...]


@dataclass(frozen=True)
class Request:
    text: str
    targets: tuple[Target, ...]


Family = list[Request]


class Corpus:
    """`sources` holds each source's families, less whatever also occurs in an unseen set."""

    def __init__(self, sets: Path) -> None:
        self._reserved = {_plain(text) for name in UNSEEN_SETS for text in _texts_in(sets / name)}
        self.sources = {
            name: self._catalog(sets / name / "tools.json", sets / name / "train.jsonl")
            for name in PUBLIC_SETS
        }
        self.sources["demo"] = self._catalog(DEMO / "tools.json", DEMO / "examples.jsonl")
        self.sources |= {name: self._trilingual(name) for name in ("assistant", "work")}
        self.sources["api"] = self._api()
        # The other half is kept for calibrating `select`.
        small_talk = [row["query"] for row in _rows(*OWN_DATA.glob("no-tool.jsonl"))][::2]
        self.small_talk = [text for text in small_talk if self._is_free(text)]

    def _catalog(self, tools_file: Path, requests_file: Path) -> list[Family]:
        tools = {tool["name"]: tool for tool in _tools(tools_file)}
        targets = {name: self._target(tool, [tool["description"]]) for name, tool in tools.items()}
        families: dict[str, Family] = defaultdict(list)
        for request in self._requests(_rows(requests_file), targets):
            tool = tools[request.targets[0].name]
            families[tool.get("server") or tool.get("category") or tool["name"]].append(request)
        return list(families.values())

    def _trilingual(self, source: str) -> list[Family]:
        families: dict[str, Family] = defaultdict(list)
        for tool in _rows(*sorted(OWN_DATA.glob(f"{source}-*.jsonl"))):
            name = tool["name"]
            rows = [
                {"query": text, "tools": [name]}
                for in_language in tool["requests"].values()
                for text in in_language
            ]
            target = self._target(tool, tool["description"].values())
            families[tool["family"]] += self._requests(rows, {name: target})
        return [family for family in families.values() if family]

    def _api(self) -> list[Family]:
        families = []
        for api in _rows(*sorted(OWN_DATA.glob("api-*.jsonl"))):
            if api["family"] in EXCLUDED_APIS:
                continue
            targets = {
                tool["name"]: self._target(tool, [tool["description"]]) for tool in api["tools"]
            }
            families.append(list(self._requests(api["requests"], targets)))
        return [family for family in families if family]

    def _target(self, tool: Json, descriptions: Iterable[str]) -> Target | None:
        schema = tool.get("inputSchema") or {
            "properties": {name: {} for name in tool["parameters"]}
        }
        wordings = tuple(
            _wording(Tool(tool["name"], text, schema))
            for text in descriptions
            if self._is_free(text)
        )
        if not wordings or not self._is_free(tool["name"]):
            return None
        return Target(tool["name"], wordings)

    def _requests(
        self, rows: Iterable[Json], targets: Mapping[str, Target | None]
    ) -> Iterator[Request]:
        for row in rows:
            kept = tuple(target for name in row["tools"] if (target := targets[name]))
            if kept and len(kept) == len(row["tools"]) and self._is_free(row["query"]):
                yield Request(row["query"], kept)

    def _is_free(self, text: str) -> bool:
        return _plain(text) not in self._reserved


def _wording(tool: Tool) -> Wording:
    return Wording(texts.headline(tool), texts.with_parameters(tool), texts.words(tool.name))


def _texts_in(folder: Path) -> Iterator[str]:
    for tool in _tools(folder / "tools.json"):
        yield from (tool["name"], tool.get("description", ""))
    for row in _rows(*folder.glob("*.jsonl")):
        yield row["query"]


def _plain(text: str) -> str:
    """Without case, spaces and punctuation, so that `getTime` and `get_time` are one name."""
    return "".join(filter(str.isalnum, text.casefold()))


def _tools(path: Path) -> list[Json]:
    return list(json.loads(path.read_bytes())["tools"])


def _rows(*paths: Path) -> Iterator[Json]:
    for path in paths:
        yield from map(json.loads, path.read_bytes().splitlines())
