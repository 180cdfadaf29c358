"""Runs cells one after another, each in a new process, and saves what they measure."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import data
from benchmarks.peers.cells import Cells, Place
from benchmarks.peers.engines import BASE_MODEL, MINILM, Engine, Json, read_tools
from benchmarks.peers.timing import LEAST_QUERIES
from benchmarks.peers.worker import START_SIZE

# No engine waits for the network, or reports to it, while the clock runs.
_OFFLINE = {"HF_HUB_OFFLINE": "1", "LANGSMITH_TRACING": "false"}


@dataclass(frozen=True)
class Runner:
    cells: Cells
    sets: Path
    limit_s: float
    most_queries: int | None

    def speed(self, engine: Engine, size: int) -> None:
        # The targets rest on every engine's figures at the start-up size.
        if size <= START_SIZE or self._affordable(engine, size, size, LEAST_QUERIES):
            requests = data.timed_requests(self.sets, self.most_queries)
            self._run(engine, size, data.catalog_of(size, self.sets), {"requests": requests})

    def recall(self, engine: Engine, name: str) -> None:
        tools = read_tools(self.sets / name / "tools.json")
        columns = {
            column: rows[: self.most_queries]
            for column, rows in data.labelled_requests(self.sets / name).items()
        }
        if self._affordable(engine, name, len(tools), sum(map(len, columns.values()))):
            self._run(engine, name, tools, {"columns": columns})

    def _affordable(self, engine: Engine, place: Place, tools: int, queries: int) -> bool:
        projected = self.cells.projected_seconds(engine, tools, queries)
        if engine.ours or projected is None or projected <= self.limit_s:
            return True
        if "build_s" in self.cells.get(engine, place):
            _say(engine, place, f"would take {projected:.0f} s; its saved figures stay")
        else:
            self.cells.put(engine, place, {"projected_s": projected})
            _say(engine, place, f"left out: would take {projected:.0f} s")
        return False

    def _run(self, engine: Engine, place: Place, tools: list[Json], job: Json) -> None:
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as scratch:
            catalog = Path(scratch, "tools.json")
            catalog.write_text(json.dumps({"tools": tools}), encoding="utf-8")
            about = {"engine": engine.name, "tools": len(tools)}
            run = subprocess.run(
                [sys.executable, "-m", "benchmarks.peers.worker"],
                input=json.dumps(
                    about | job | {"catalog": str(catalog), "scratch": scratch}
                ).encode(),
                capture_output=True,
                env=os.environ | _OFFLINE,
            )
            if run.returncode:
                self.cells.put(engine, place, {"failed": run.returncode})
                _say(engine, place, f"failed:\n{run.stderr.decode(errors='replace')[-2000:]}")
                return
            figures = json.loads(Path(scratch, "figures.json").read_bytes())
        self.cells.put(engine, place, about | figures | {"machine": machine()})
        shown = ", ".join(f"{key} {value:.4g}" for key, value in figures.items())
        _say(engine, place, f"took {time.perf_counter() - start:.0f} s: {shown}")


def fetch_models(engines: list[Engine]) -> None:
    """Download and compile whatever is missing, so that no cell pays for it."""
    from huggingface_hub import snapshot_download

    from toolscout.embedders.local import local_encoder

    local_encoder()
    if not all(engine.ours for engine in engines):
        for model in (BASE_MODEL, MINILM):
            snapshot_download(model, allow_patterns=["*.json", "*.txt", "model.safetensors"])


def machine() -> str:
    processor = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        text = cpuinfo.read_text(encoding="utf-8")
        processor = next(iter(re.findall(r"model name\s*: (.+)", text)), processor)
        if platform.machine() == "x86_64":
            processor += " with VNNI" if "vnni" in text else " without VNNI"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def _say(engine: Engine, place: Place, news: str) -> None:
    print(f"{engine.name} at {place} {news}", file=sys.stderr, flush=True)
