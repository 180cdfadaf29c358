"""Clocks and gauges for a search that is already open."""

import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.peers.engines import Json, Search

LEAST_QUERIES = 20

_LATENCY_SECONDS = 6
_THROUGHPUT_SECONDS = 2
_IDLE_SECONDS = 1


def seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def latency(search: Search, queries: Sequence[str]) -> Json:
    """A slow engine stops early, so it gets the front of the same list."""
    times: list[float] = []
    cpu, deadline = time.process_time(), time.perf_counter() + _LATENCY_SECONDS
    for query in queries:
        times.append(seconds(search, query) * 1000)
        if len(times) >= LEAST_QUERIES and time.perf_counter() > deadline:
            break
    return {
        "queries": len(times),
        "cpu_ms": (time.process_time() - cpu) * 1000 / len(times),
        "p50_ms": statistics.median(times),
        "p99_ms": statistics.quantiles(times, n=100, method="inclusive")[-1],
    }


def queries_a_second(search: Search, queries: Sequence[str], threads: int) -> float:
    start = time.perf_counter()

    def work(share: Sequence[str]) -> int:
        for done, query in enumerate(share, 1):
            search(query)
            if time.perf_counter() - start > _THROUGHPUT_SECONDS:
                return done
        return len(share)

    with ThreadPoolExecutor(threads) as pool:
        answered = sum(pool.map(work, [queries[first::threads] for first in range(threads)]))
    return answered / (time.perf_counter() - start)


def idle_percent() -> float:
    """The share of a core that this process uses while it has nothing to do."""
    cpu = time.process_time()
    time.sleep(_IDLE_SECONDS)
    return 100 * (time.process_time() - cpu) / _IDLE_SECONDS


def peak_megabytes() -> float:
    if sys.platform == "linux":
        # There, `ru_maxrss` starts at the parent's figure.
        status = Path("/proc/self/status").read_bytes()
        return int(re.findall(rb"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
