"""Kill a replica and then Redis under load, and look for every change that was acknowledged."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

from benchmarks.service_load import DEMO_OPTIONS, demo, first_time_queries, row, search_under_load
from tests.redis_servers import RedisServer, eventually
from tests.service.running import ADMIN_TOKEN, TOKENS, bearer, serving
from toolscout import Index

WRITERS = 4
CHANGES_A_PHASE = 24
LONGEST_PHASE_SECONDS = 60


@dataclass
class Ledger:
    """What one writer was told had been done."""

    conversation: str
    added: list[str] = field(default_factory=list)
    delivered: list[str] = field(default_factory=list)
    marked: list[str] = field(default_factory=list)


def write(
    replicas: list[httpx2.Client], writer: int, ledger: Ledger, stop: threading.Event
) -> None:
    turns = itertools.cycle(replicas)
    known = itertools.cycle([tool.name for tool in demo()])

    def post(path: str, body: dict, notes: list[str], name: str) -> None:
        try:
            is_acknowledged = next(turns).post(path, json=body).is_success
        except httpx2.TransportError:
            is_acknowledged = False
        if is_acknowledged:
            notes.append(name)
        else:
            time.sleep(0.05)

    for number in itertools.count():
        if stop.is_set():
            return
        new, old = f"tool_{writer}_{number}", next(known)
        post("/v1/tools", {"tools": [{"name": new}]}, ledger.added, new)
        post(f"{ledger.conversation}/prefetch", {"text": old}, ledger.delivered, old)
        post("/v1/feedback", {"query": f"request {number}", "tool": old}, ledger.marked, old)


def kills(folder: Path, seconds: float) -> bool:
    with RedisServer(folder / "kills", durable=True) as redis:
        url = redis.url()
        with (
            serving(*DEMO_OPTIONS, "--store", url, env=TOKENS) as victim,
            serving("--store", url, env=TOKENS) as survivor,
            ThreadPoolExecutor(WRITERS + 1) as pool,
        ):
            replicas = [victim, survivor]
            for api in replicas:
                api.headers.update(bearer(ADMIN_TOKEN))
            ledgers = [Ledger(_new_conversation(victim)) for _ in range(WRITERS)]
            stop, ports = threading.Event(), [api.port for api in replicas]
            longest = 4 * LONGEST_PHASE_SECONDS
            searching = pool.submit(search_under_load, ports, first_time_queries(), longest, stop)
            writing = [pool.submit(write, replicas, *each, stop) for each in enumerate(ledgers)]
            try:
                _let_changes_through(ledgers, seconds)
                victim.process.kill()
                _let_changes_through(ledgers, seconds)
                redis.kill()
                time.sleep(seconds)
                redis.start()
                _let_changes_through(ledgers, seconds)
            finally:
                stop.set()
            for writer in writing:
                writer.result()
            load = searching.result()
            lost = _lost(url, survivor, ledgers)
    row("Changes across both kills", f"{_count(ledgers):,} acknowledged", f"{lost} lost")
    row(
        "Searches meanwhile",
        f"{len(load.latencies):,} answered",
        f"{load.errors} errors",
        f"{load.dropped} connections dropped",
    )
    return not lost and not load.errors


def _let_changes_through(ledgers: list[Ledger], seconds: float) -> None:
    """Without changes on both sides of each kill, the run would show nothing."""
    wanted = _count(ledgers) + CHANGES_A_PHASE
    time.sleep(seconds)
    eventually(lambda: _count(ledgers) >= wanted, LONGEST_PHASE_SECONDS)


def _count(ledgers: list[Ledger]) -> int:
    return sum(len(each.added) + len(each.delivered) + len(each.marked) for each in ledgers)


def _new_conversation(api: httpx2.Client) -> str:
    created = api.post("/v1/conversations", json={"wire": "anthropic", "limit": 1})
    return f"/v1/conversations/{created.json()['id']}"


def _lost(url: str, api: httpx2.Client, ledgers: list[Ledger]) -> int:
    """A new index has nothing in memory, so what it holds came from Redis."""
    with Index(store=url, ranking="lexical") as index:
        lost = sum(name not in index.catalog for each in ledgers for name in each.added)
        uses = Counter({name: x["uses"] for name, x in index.export_learned()["tools"].items()})
    lost += (Counter(name for each in ledgers for name in each.marked) - uses).total()
    for each in ledgers:
        lost += len(set(each.delivered) - set(api.get(each.conversation).json().get("found", ())))
    return lost
