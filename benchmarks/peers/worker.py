"""One cell, measured in a process of its own: the job comes on standard input, as JSON."""

import gc
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.peers import timing
from benchmarks.peers.data import Requests
from benchmarks.peers.engines import ENCODING, ENGINES, HYBRID, Engine, Json, Search

START_SIZE = 1_000
UPKEEP_SIZE = 10_000

_STARTS = 3
_STARTS_SECONDS = 15
_WARM_UP_TOOLS = [
    {"name": f"warm_up_{number}", "description": "Warm up.", "inputSchema": {"type": "object"}}
    for number in range(5)
]


def speed(engine: Engine, catalog: Path, scratch: Path, size: int, requests: Requests) -> Json:
    folder = scratch / "index"
    search, figures = _build(engine, catalog, scratch)
    figures |= timing.latency(search, requests.latency)
    if engine is ENCODING:
        return figures
    figures["one_thread_qps"] = timing.queries_a_second(search, requests.one_thread, 1)
    figures["two_threads_qps"] = timing.queries_a_second(search, requests.two_threads, 2)
    figures["idle_percent"] = timing.idle_percent()
    figures["peak_mb"] = timing.peak_megabytes()
    if engine is HYBRID:
        from benchmarks.peers import ours

        figures |= ours.beside_encoder(search, requests)
        if size == START_SIZE:
            figures |= ours.interrupted_build(catalog, scratch / "resumed", figures["build_s"])
        if size == UPKEEP_SIZE:
            figures |= ours.upkeep(catalog, folder)
    if size == START_SIZE:
        figures |= start_up(engine, catalog, folder)
    return figures


def recall(engine: Engine, catalog: Path, scratch: Path, columns: dict[str, list[Json]]) -> Json:
    search, figures = _build(engine, catalog, scratch)
    times: list[float] = []

    def share_found(row: Json) -> float:
        start = time.perf_counter()
        found = search(row["query"])
        times.append((time.perf_counter() - start) * 1000)
        return len(set(found) & set(row["tools"])) / len(set(row["tools"]))

    for column, rows in columns.items():
        figures[column] = statistics.fmean(map(share_found, rows))
    return figures | {"p50_ms": statistics.median(times)}


def start_up(engine: Engine, catalog: Path, folder: Path) -> Json:
    """From launching a process to its first result; its exit is not timed."""
    command = [sys.executable, "-m", "benchmarks.peers.first_result", engine.name]
    walls: list[float] = []
    cpus: list[float] = []
    while len(walls) < _STARTS and sum(walls) < _STARTS_SECONDS:
        query = f"book a table for {len(walls) + 2} tonight"
        start = time.perf_counter()
        with subprocess.Popen([*command, catalog, folder, query], stdout=subprocess.PIPE) as child:
            assert child.stdout
            cpus.append(float(child.stdout.readline()))
            walls.append(time.perf_counter() - start)
    return {"start_s": statistics.median(walls), "start_cpu_s": statistics.median(cpus)}


def _build(engine: Engine, catalog: Path, scratch: Path) -> tuple[Search, Json]:
    """Imports and the model load before the clock starts. Some engines index at first search."""
    warm_up = scratch / "warm-up.json"
    warm_up.write_text(json.dumps({"tools": _WARM_UP_TOOLS}), encoding="utf-8")
    engine.open(warm_up, scratch / "warm-up")("warm up")
    gc.collect()
    start = time.perf_counter()
    search = engine.open(catalog, scratch / "index")
    search("is the index ready")
    return search, {"build_s": time.perf_counter() - start}


def main() -> None:
    job = json.load(sys.stdin)
    engine, catalog, scratch = ENGINES[job["engine"]], Path(job["catalog"]), Path(job["scratch"])
    if "columns" in job:
        figures = recall(engine, catalog, scratch, job["columns"])
    else:
        figures = speed(engine, catalog, scratch, job["tools"], Requests(*job["requests"]))
    (scratch / "figures.json").write_text(json.dumps(figures), encoding="utf-8")


if __name__ == "__main__":
    main()
