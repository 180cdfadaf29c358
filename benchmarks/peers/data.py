"""The catalogs and requests, the same for every engine and in every run."""

import json
import random
from collections.abc import Iterator
from itertools import count, islice, product
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers.engines import Json, read_tools

SIZES = (200, 1_000, 10_000, 100_000)
RECALL_SETS = ("massive", "functionchat_ko", "restbench_tmdb", "bfcl_live", "stabletoolbench")
MASSIVE_PER_LANGUAGE = 500
LARGEST_WITH_FULL_TOOLS = 10_000
SHORT_TOOL_CHARACTERS = 60

_SEED = 0
_LANGUAGES = ("en", "ko", "ja")
_OWNERS = ("north", "south", "east", "west", "blue", "green", "red", "gold")
_TEAMS = ("sales", "support", "finance", "legal", "design", "research", "field", "retail")


class Requests(NamedTuple):
    """Five lists with no request in common and the same spread of lengths."""

    latency: list[str]
    one_thread: list[str]
    two_threads: list[str]
    beside_encoder: list[str]
    encoder: list[str]


def catalog_of(size: int, sets: Path) -> list[Json]:
    """Real tools in a fixed random order, then variants of them once they run out."""
    by_name = {
        tool["name"].casefold(): tool
        for path in sorted(sets.glob("*/tools.json"))
        for tool in read_tools(path)
    }
    pool = [
        {key: tool[key] for key in ("name", "description", "inputSchema")}
        for tool in by_name.values()
    ]
    if size > LARGEST_WITH_FULL_TOOLS:
        pool = [
            tool | {"inputSchema": {"type": "object", "properties": {}}}
            for tool in pool
            if len(tool["name"] + tool["description"]) <= SHORT_TOOL_CHARACTERS
        ]
    random.Random(_SEED).shuffle(pool)
    return list(islice(_with_variants(pool), size))


def _with_variants(pool: list[Json]) -> Iterator[Json]:
    yield from pool
    for lap in count():
        for team, owner in product(_TEAMS, _OWNERS):
            for tool in pool:
                yield tool | {
                    "name": f"{owner}{lap or ''}_{tool['name']}_{team}",
                    "description": f"{tool['description']} ({owner})",
                }


def timed_requests(sets: Path, most: int | None) -> Requests:
    """English requests: keyword engines would find nothing for the others, and be done early."""
    english = {row["query"] for row in _rows(sets / "massive") if row["lang"] == "en"}
    by_length = sorted(english, key=lambda query: (len(query), query))
    hands = len(Requests._fields)
    deals = [by_length[at : at + hands] for at in range(0, len(by_length) - hands + 1, hands)]
    chance = random.Random(_SEED)
    chance.shuffle(deals)
    dealt = [chance.sample(deal, hands) for deal in deals[:most]]
    return Requests(*map(list, zip(*dealt, strict=True)))


def recall_columns(name: str) -> list[str]:
    return [f"massive {language}" for language in _LANGUAGES] if name == "massive" else [name]


def labelled_requests(folder: Path) -> dict[str, list[Json]]:
    """A set's requests that need a tool, under the heading of their column."""
    rows = [row for row in _rows(folder) if row["tools"]]
    if folder.name != "massive":
        return {folder.name: rows}
    return {
        column: random.Random(_SEED).sample(
            [row for row in rows if row["lang"] == language], MASSIVE_PER_LANGUAGE
        )
        for column, language in zip(recall_columns(folder.name), _LANGUAGES, strict=True)
    }


def _rows(folder: Path) -> list[Json]:
    return [json.loads(line) for line in (folder / "queries.jsonl").read_bytes().splitlines()]
