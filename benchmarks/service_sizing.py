"""What a million tools and 10,000 queries a second would take, from a smaller catalog.

Ranking costs the same whatever the vectors mean, so random ones stand in for the model's.
"""

import itertools
import json
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import psutil

from benchmarks.service_load import demo, first_time_queries, row
from toolscout import Index, Tool

TOOLS = 50_000
TARGET_TOOLS = 1_000_000
TARGET_RATE = 10_000
BUSY_SHARE = 0.7
_QUERIES = 200


class RandomVectors:
    identity = "random-384"

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        vectors = self._random.standard_normal((len(texts), 384), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def numbered_tools() -> Iterator[Tool]:
    """The demo's tools over and over, each with its own text and its own copy of the schema."""
    for number, tool in zip(range(TOOLS), itertools.cycle(demo())):
        schema = json.loads(json.dumps(tool.input_schema))
        yield Tool(f"{tool.name}_{number}", f"{tool.description} ({number})", schema)


def sizing(folder: Path, cpu_a_request: float) -> None:
    process = psutil.Process()
    before = process.memory_info().rss
    with Index(numbered_tools(), model=RandomVectors(), store=folder / "sizing.sqlite") as index:
        queries = list(itertools.islice(first_time_queries(), _QUERIES))
        index.search("warm up")
        started = time.process_time()
        for query in queries:
            index.search(query)
        ranking = (time.process_time() - started) / _QUERIES
        memory = process.memory_info().rss - before
    scale = TARGET_TOOLS / TOOLS
    cpu = cpu_a_request + ranking * scale
    cores = math.ceil(TARGET_RATE * cpu / BUSY_SHARE)
    row(
        f"Ranking {TOOLS:,} tools",
        f"{ranking * 1e3:.1f} ms of CPU a query",
        f"{memory / 1e9:.2f} GB",
    )
    row(
        f"{TARGET_TOOLS:,} tools, extrapolated",
        f"{cpu * 1e3:.0f} ms of CPU a request",
        f"{memory * scale / 1e9:.0f} GB a replica",
    )
    row(f"{TARGET_RATE:,} queries a second on them", f"{cores} cores", f"{BUSY_SHARE:.0%} busy")
