"""A load generator that shares its cores with the service, so it speaks bare HTTP."""

import asyncio
import itertools
import json
import random
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import uvloop

from tests.service.running import TOKEN
from tests.support import DEMO
from toolscout import Catalog, load

CLIENTS = 64
DEMO_OPTIONS = ("--tools", DEMO / "tools.json", "--examples", DEMO / "examples.jsonl")
_TIMEOUT_SECONDS = 30
_LENGTH = re.compile(rb"content-length: (\d+)")
_REQUEST = (
    b"POST /v1/search HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %s\r\n"
    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
)


@dataclass
class Load:
    latencies: list[float] = field(default_factory=list)
    """Of the searches that gave tools."""
    errors: int = 0
    """Other answers."""
    dropped: int = 0
    """Connections that were refused, broke or timed out."""
    seconds: float = 0


def row(measure: str, *figures: str) -> None:
    print(f"| {measure} | {', '.join(figures)} |", flush=True)


def demo() -> Catalog:
    return load(DEMO / "tools.json", examples=DEMO / "examples.jsonl")


def first_time_queries() -> Iterator[str]:
    """English, Korean and Japanese requests, numbered so that no cache has seen one."""
    requests = [example for tool in demo() for example in tool.examples]
    random.Random(0).shuffle(requests)
    # Unlike a generator, `map` may be read by several threads.
    return map("{} {}".format, itertools.cycle(requests), itertools.count())


def search_under_load(
    ports: Sequence[int],
    queries: Iterator[str],
    seconds: float,
    stop: threading.Event | None = None,
) -> Load:
    """Each client asks again as soon as it is answered, and moves on if its replica is gone."""
    result, started = Load(), time.perf_counter()

    def is_on() -> bool:
        return time.perf_counter() - started < seconds and not (stop and stop.is_set())

    async def converse(port: int) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            while is_on():
                body, sent = json.dumps({"query": next(queries)}).encode(), time.perf_counter()
                writer.write(_REQUEST % (TOKEN.encode(), len(body), body))
                head = await reader.readuntil(b"\r\n\r\n")
                answer = await reader.readexactly(int(_LENGTH.search(head)[1]))
                if head.startswith(b"HTTP/1.1 200") and answer.startswith(b'{"hits":[{'):
                    result.latencies.append(time.perf_counter() - sent)
                else:
                    result.errors += 1

    async def client(number: int) -> None:
        while is_on():
            try:
                async with asyncio.timeout(seconds + _TIMEOUT_SECONDS):
                    await converse(ports[number % len(ports)])
            except (OSError, EOFError):
                result.dropped += 1
                number += 1
                await asyncio.sleep(0.01)

    async def clients() -> None:
        await asyncio.gather(*map(client, range(CLIENTS)))

    uvloop.run(clients())
    result.seconds = time.perf_counter() - started
    return result
