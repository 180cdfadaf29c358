"""A host that costs next to nothing itself, and the real servers to put behind a gateway."""

import itertools
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

Json = dict[str, Any]

TOOLS = Path(__file__).parent.parent / ".tools" / "mcp"
HUNG = {"command": sys.executable, "args": ["-c", "import time; time.sleep(3600)"]}


def real_servers(folder: Path) -> dict[str, Json]:
    node, python = TOOLS / "node_modules" / ".bin", TOOLS / "python" / "bin"
    if not node.exists():
        sys.exit("Install the servers first: .ci/mcp-servers")
    commands = {
        "everything": [node / "mcp-server-everything", "stdio"],
        "filesystem": [node / "mcp-server-filesystem", folder],
        "memory": [node / "mcp-server-memory"],
        "thinking": [node / "mcp-server-sequential-thinking"],
        "playwright": [node / "playwright-mcp", "--headless", "--isolated"],
        "git": [python / "mcp-server-git"],
        "time": [python / "mcp-server-time"],
    }
    return {
        name: {"command": str(command), "args": [*map(str, args)]}
        for name, (command, *args) in commands.items()
    }


class Host:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.pid = process.pid
        self._input, self._output = process.stdin, process.stdout
        self._ids = itertools.count(1)

    def greet(self) -> None:
        about = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about}
        self.requests("initialize", [hello])
        self._send({"method": "notifications/initialized"})
        self.requests("tools/list", [{}])

    def requests(self, method: str, all_params: Sequence[Json]) -> list[Json]:
        """Send them all at once, and wait for all. A failure ends the benchmark."""
        for params in all_params:
            self._send({"id": next(self._ids), "method": method, "params": params})
        results: list[Json] = []
        while len(results) < len(all_params):
            if not (line := self._output.readline()):
                raise RuntimeError(f"{method} failed: the process ended")
            message = json.loads(line)
            if "method" not in message:
                if "error" in message or message["result"].get("isError"):
                    raise RuntimeError(f"{method} failed: {message}")
                results.append(message["result"])
        return results

    def time(self, *calls: Json) -> float:
        started = time.perf_counter()
        self.requests("tools/call", calls)
        return time.perf_counter() - started

    def _send(self, message: Json) -> None:
        self._input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._input.flush()


@contextmanager
def connected(command: Sequence[str]) -> Iterator[Host]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        try:
            host = Host(process)
            host.greet()
            yield host
        finally:
            # FastMCP leaves its servers to end by themselves, which would slow the next part.
            children = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            process.wait()
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
