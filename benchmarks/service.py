"""`toolscout serve` against the library, while its parts are killed, and at scale.

python -m benchmarks.service [--seconds N] [throughput] [kills] [sizing]

It needs the `test` extra and Redis (`.ci/redis-servers`), and exits 1 if a target is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.service_kills import kills
from benchmarks.service_load import (
    CLIENTS,
    DEMO_OPTIONS,
    demo,
    first_time_queries,
    row,
    search_under_load,
)
from benchmarks.service_sizing import sizing
from tests.redis_servers import RedisServer
from tests.service.running import TOKENS, serving
from toolscout import Index

PARTS = ("throughput", "kills", "sizing")
ROUNDS = 3
LEAST_SHARE = 0.6


def library_rate(index: Index, queries: Iterator[str], threads: int, seconds: float) -> float:
    started = time.perf_counter()

    def search(_: int) -> int:
        count = 0
        while time.perf_counter() - started < seconds:
            index.search(next(queries))
            count += 1
        return count

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(search, range(threads))) / (time.perf_counter() - started)


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def throughput(folder: Path, seconds: float) -> tuple[bool, float]:
    """Whether the target is met, and the replica's CPU seconds a request."""
    cores = os.cpu_count() or 1
    library, served, latencies, errors, cpu, generator = [], [], [], 0, 0.0, 0.0
    ours, theirs = first_time_queries(), first_time_queries()
    with (
        Index(demo()) as index,
        RedisServer(folder / "throughput") as redis,
        serving(*DEMO_OPTIONS, "--store", redis.url(), env=TOKENS) as api,
    ):
        replica = psutil.Process(api.process.pid)
        library_rate(index, theirs, cores, 0.5)
        search_under_load([api.port], ours, 0.5)
        # In turns, so that both meet the same noise. The library gets its best thread count.
        for _ in range(ROUNDS):
            library.append(max(library_rate(index, theirs, n, seconds) for n in (cores, 2 * cores)))
            before, own = cpu_seconds(replica), time.process_time()
            load = search_under_load([api.port], ours, seconds)
            cpu += cpu_seconds(replica) - before
            generator += time.process_time() - own
            served.append(len(load.latencies) / load.seconds)
            latencies += load.latencies
            errors += load.errors + load.dropped
    share = statistics.median(served) / statistics.median(library)
    centiles, count = statistics.quantiles(latencies, n=100), len(latencies)
    row(f"Library, {cores} cores", f"{statistics.median(library):,.0f} queries a second")
    row(f"One replica, {CLIENTS} clients", f"{statistics.median(served):,.0f} queries a second")
    row("Share of the library's rate", f"{share:.0%}")
    row("Errors", f"{errors} in {count + errors:,} requests")
    row(
        "Latency",
        f"median {centiles[49] * 1e3:.0f} ms",
        f"99th centile {centiles[98] * 1e3:.0f} ms",
    )
    row(
        "CPU a request",
        f"replica {cpu / count * 1e3:.2f} ms",
        f"load generator {generator / count * 1e3:.2f} ms",
    )
    return share >= LEAST_SHARE and not errors, cpu / count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--seconds", type=float, default=8, help="the length of one phase")
    options = parser.parse_args()
    if not (parts := set(options.parts or PARTS)) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    passed = True
    print("| Measure | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        if parts & {"throughput", "sizing"}:
            passed, cpu_a_request = throughput(Path(name), options.seconds)
        if "kills" in parts:
            passed &= kills(Path(name), options.seconds)
        if "sizing" in parts:
            sizing(Path(name), cpu_a_request)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
