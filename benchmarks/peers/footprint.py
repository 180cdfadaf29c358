"""What an engine puts on the disk, and what importing toolscout loads."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import toolscout
from benchmarks.peers.engines import Engine, Json

_HEAVY_MODULES = {"onnxruntime", "sentencepiece", "tokenizers"}
_LIGHT_PROGRAMS = (
    "import toolscout",
    "from toolscout.cli.main import main; import sys; sys.argv[1:] = ['--help']; main()",
)


def footprint(engine: Engine) -> Json:
    names = _closure(engine.packages)
    files = {Path(file.locate()) for name in names for file in metadata.files(name) or ()}
    figures: Json = {}
    if engine.ours:
        # An editable install lists none of its sources.
        files.update(Path(toolscout.__file__).parent.rglob("*"))
        figures["heavy_modules"] = len(set().union(*map(_heavy_modules, _LIGHT_PROGRAMS)))
    size = sum(file.stat().st_size for file in files if file.suffix != ".pyc" and file.is_file())
    shown = [*engine.packages, *({"torch"} & names)]
    return figures | {
        "install_mb": size / 1e6,
        "packages": len(names),
        "versions": ", ".join(f"{name} {metadata.version(name)}" for name in shown),
    }


def _closure(packages: tuple[str, ...]) -> set[str]:
    seen: set[tuple[str, str]] = set()
    waiting = [(name, "") for name in packages]
    while waiting:
        name, extra = entry = waiting.pop()
        if entry in seen:
            continue
        seen.add(entry)
        for needed in map(Requirement, metadata.requires(name) or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                waiting += [(canonicalize_name(needed.name), e) for e in ("", *needed.extras)]
    return {name for name, _ in seen}


def _heavy_modules(program: str) -> set[str]:
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    run = subprocess.run(
        [sys.executable, "-c", f"{report}; {program}"], capture_output=True, text=True, check=True
    )
    return _HEAVY_MODULES.intersection(run.stderr.split())
