"""Loading a large OpenAPI spec against only parsing it, at its own size and at ten times that.

python -m benchmarks.loading [SPEC]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml

from toolscout import load
from toolscout.sources.files import read_document

SPEC = Path(__file__).parents[2] / "shared/data/catalogs/openapi/openai/openapi.yaml"
SCALE = 10


def multiplied(spec: dict[str, Any], times: int) -> dict[str, Any]:
    """Copies of every path and component, each copy referring only to its own."""
    whole = spec | {"paths": {}, "components": {kind: {} for kind in spec["components"]}}
    for copy in range(times):
        text = json.dumps(spec).replace('"operationId": "', f'"operationId": "v{copy}_')
        for kind in spec["components"]:
            text = text.replace(f"#/components/{kind}/", f"#/components/{kind}/v{copy}_")
        part = json.loads(text)
        whole["paths"] |= {f"/v{copy}{path}": item for path, item in part["paths"].items()}
        for kind, members in part["components"].items():
            whole["components"][kind] |= {f"v{copy}_{name}": m for name, m in members.items()}
    return whole


def measure(job: str, path: Path) -> None:
    """Prints the seconds of CPU time and the MB of peak memory that the job adds, and its tools."""
    import resource

    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    tools = 0
    if job == "load":
        tools = len(load(path))
    else:
        yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
    seconds = time.process_time() - start
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(seconds, grown / (1e6 if sys.platform == "darwin" else 1e3), tools)


def write(source: Path, times: str, path: Path) -> None:
    spec = multiplied(read_document(source), int(times))
    path.write_text(yaml.dump(spec, Dumper=yaml.CSafeDumper, sort_keys=False), encoding="utf-8")


def in_new_process(*arguments: object) -> list[float]:
    """Peak memory never falls, and a child inherits it: so this process itself does no work."""
    command = [sys.executable, "-m", "benchmarks.loading", *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command, text=True).split()]


def main(source: Path) -> None:
    print("| YAML | tools | PyYAML's C loader | `load` | ratio | memory: PyYAML | `load` |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder, "larger.yaml")
        in_new_process("write", source, SCALE, larger)
        for path in (source, larger):
            parsing, parsing_memory, _ = in_new_process("parse", path)
            loading, loading_memory, tools = in_new_process("load", path)
            print(
                f"| {path.stat().st_size / 1e6:.1f} MB | {tools:,.0f} | {parsing:.2f} s "
                f"| {loading:.2f} s | {loading / parsing:.2f} "
                f"| {parsing_memory:.0f} MB | {loading_memory:.0f} MB |"
            )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", source, times, path]:
            write(Path(source), times, Path(path))
        case ["parse" | "load" as job, path]:
            measure(job, Path(path))
        case arguments:
            main(Path(arguments[0]) if arguments else SPEC)
