"""The gateway beside direct calls and FastMCP's proxy: python -m benchmarks.gateway"""

import itertools
import json
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import click
import psutil

from benchmarks.gateway_host import HUNG, Host, Json, connected, real_servers

PARTS = ("call", "restart", "concurrent", "memory")
ECHO = {"name": "echo", "arguments": {"message": "hello"}}
TASKS = ("read a text file", "show the commit history", "click a button", "what time is it in")
WAIT = "trigger-long-running-operation"


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.servers = real_servers(folder)
        self._queries = (f"{task} {n}" for n, task in enumerate(itertools.cycle(TASKS)))

    def config(self, servers: dict[str, Json]) -> str:
        path = self.folder / f"{len(servers)}.json"
        path.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
        return str(path)

    def toolscout(self, servers: dict[str, Json]) -> list[str]:
        options = ["--config", self.config(servers), "--store", str(self.folder / "store.sqlite")]
        return [sys.executable, "-m", "toolscout", "gateway", *options]

    def fastmcp(self, servers: dict[str, Json]) -> list[str]:
        return [sys.executable, "-m", "benchmarks.gateway_peer", self.config(servers)]

    def direct(self) -> list[str]:
        return [self.servers["everything"]["command"], *self.servers["everything"]["args"]]

    def search(self) -> Json:
        """A new query each time, so that no cache answers."""
        return {"name": "search_tools", "arguments": {"query": next(self._queries)}}

    def wait_until_indexed(self, host: Host, hung: int = 0) -> None:
        while True:
            (result,) = host.requests("tools/call", [self.search()])
            answer = json.loads(result["content"][0]["text"])
            if "note" not in answer and len(answer.get("unavailable", ())) == hung:
                return
            time.sleep(0.5)


def wrapped(call: Json, prefix: str = "") -> Json:
    return {"name": "call_tool", "arguments": call | {"name": prefix + call["name"]}}


def call(bench: Bench, rounds: int) -> None:
    """Rounds alternate between the hosts, so that a busy moment hurts them alike."""
    for servers in ({"everything": bench.servers["everything"]}, bench.servers):
        with ExitStack() as stack:
            direct, ours, peer = (
                stack.enter_context(connected(command))
                for command in (bench.direct(), bench.toolscout(servers), bench.fastmcp(servers))
            )
            bench.wait_until_indexed(ours)
            prefix = "everything_" if len(servers) > 1 else ""
            times: dict[str, list[float]] = {"direct": [], "ours": [], "search": [], "peer": []}
            for _ in range(rounds):
                times["direct"] += [direct.time(ECHO) for _ in range(100)]
                times["ours"] += [ours.time(wrapped(ECHO)) for _ in range(100)]
                times["search"] += [ours.time(bench.search()) for _ in range(20)]
                # Its calls can take seconds each, so it gets a share of time, not a count.
                deadline = time.perf_counter() + 1
                while time.perf_counter() < deadline:
                    times["peer"].append(peer.time(wrapped(ECHO, prefix)))
        ms = {name: median(values) * 1000 for name, values in times.items()}
        added, peer_added = ms["ours"] - ms["direct"], ms["peer"] - ms["direct"]
        print(
            f"call, {len(servers)} servers: direct {ms['direct']:.2f} ms; toolscout adds "
            f"{added:.2f} ms, FastMCP {peer_added:.1f} ms ({added / peer_added:.3f} of it); "
            f"one search {ms['search']:.2f} ms"
        )


def restart(bench: Bench, rounds: int) -> None:
    entries = itertools.islice(itertools.cycle(bench.servers.items()), 19)
    twenty = {f"{name}{n}": entry for n, (name, entry) in enumerate(entries)} | {"hung": HUNG}
    one = {"everything": bench.servers["everything"]}
    for servers in (one, twenty):
        with connected(bench.toolscout(servers)) as host:
            bench.wait_until_indexed(host, hung=int("hung" in servers))
    healthy = {name: entry for name, entry in twenty.items() if name != "hung"}
    cases = {
        "toolscout, 1 server": (bench.toolscout(one), rounds),
        "toolscout, 20 servers, one hung": (bench.toolscout(twenty), rounds),
        "FastMCP, 1 server": (bench.fastmcp(one), 1),
        "FastMCP, 19 servers, none hung": (bench.fastmcp(healthy), 1),
    }
    times: dict[str, list[float]] = {label: [] for label in cases}
    for turn, (label, (command, count)) in itertools.product(range(rounds), cases.items()):
        if turn < count:
            started = time.perf_counter()
            with connected(command) as host:
                (result,) = host.requests("tools/call", [bench.search()])
                times[label].append(time.perf_counter() - started)
            if "keyword only" in str(result):
                print(f"  {label}: one search went by keyword, as the model was not ready")
    for label, values in times.items():
        print(f"launch to first search, {label}: {median(values):.2f} s")


def concurrent(bench: Bench, rounds: int) -> None:
    """Without FastMCP, whose proxy starts new server processes for each of the calls."""
    servers = {f"s{n}": bench.servers["everything"] for n in range(5)}
    wait = {"name": WAIT, "arguments": {"duration": 1, "steps": 1}}
    calls = [wrapped(wait, f"{name}__") for name in servers for _ in range(10)]
    with connected(bench.toolscout(servers)) as host:
        bench.wait_until_indexed(host)
        seconds = median(host.time(*calls) for _ in range(rounds))
    print(f"50 calls of 1 s at once, over 5 servers: {seconds:.2f} s")


def memory(bench: Bench, rounds: int) -> None:
    with connected(bench.toolscout({"everything": bench.servers["everything"]})) as host:
        bench.wait_until_indexed(host)
        sizes = []
        for calls in (1000, 5000, 5000):
            for _ in range(calls):
                host.time(wrapped(ECHO))
            sizes.append(f"{psutil.Process(host.pid).memory_info().rss / 2**20:.1f}")
    print(f"resident memory after 1,000, 6,000 and 11,000 calls: {', '.join(sizes)} MiB")


@click.command(context_settings={"show_default": True})
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="A part; repeatable.")
@click.option("--rounds", default=7, type=click.IntRange(min=1), help="Repeats, for the medians.")
def main(only: tuple[str, ...], rounds: int) -> None:
    """Needs the servers of .ci/mcp-servers, and fastmcp and psutil."""
    parts = {"call": call, "restart": restart, "concurrent": concurrent, "memory": memory}
    with tempfile.TemporaryDirectory() as folder:
        for name in only or PARTS:
            parts[name](Bench(Path(tempfile.mkdtemp(dir=folder))), rounds)


if __name__ == "__main__":
    main()
