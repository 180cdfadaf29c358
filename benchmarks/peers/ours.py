"""What is measured of toolscout alone: overhead on the encoder, and keeping an index current."""

import _thread
import signal
import statistics
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.peers.data import Requests
from benchmarks.peers.engines import HYBRID, Json, Search
from benchmarks.peers.timing import seconds
from toolscout import Index, Tool, load
from toolscout.embedders.local import local_encoder

_CHANGES = 5
_REOPENINGS = 3


def beside_encoder(search: Search, requests: Requests) -> Json:
    encoder = local_encoder()
    searches: list[float] = []
    encodings: list[float] = []
    for turn, (query, twin) in enumerate(
        zip(requests.beside_encoder, requests.encoder, strict=True)
    ):
        steps = [(searches, partial(search, query)), (encodings, partial(encoder.embed, [twin]))]
        # Each goes first in turn, so that neither always finds the processor's caches warm.
        for times, call in steps if turn % 2 else reversed(steps):
            times.append(seconds(call) * 1000)
    return {
        "beside_encoder_ms": statistics.median(searches),
        "encoder_ms": statistics.median(encodings),
    }


def upkeep(catalog: Path, folder: Path) -> Json:
    """Each step ends with a search, so work that is put off until then counts."""
    reopenings = [
        seconds(lambda query: HYBRID.open(catalog, folder)(query), f"open it again, take {take}")
        for take in range(_REOPENINGS)
    ]
    with Index(load(catalog), store=folder) as index:

        def change(tool: Tool) -> None:
            index.add(replace(tool, description=f"{tool.description} Now in beta."))
            index.search(f"what is new in {tool.name}")

        changes = [seconds(change, tool) for tool in list(islice(index.catalog, _CHANGES))]
    return {"reopen_s": statistics.median(reopenings), "change_s": statistics.median(changes)}


def interrupted_build(catalog: Path, folder: Path, whole_s: float) -> Json:
    """Both parts of a build that gets Ctrl-C halfway and is started again."""
    # A shell's background job ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.perf_counter()
    interrupt = threading.Timer(whole_s / 2, _thread.interrupt_main)
    with suppress(KeyboardInterrupt):
        interrupt.start()
        HYBRID.open(catalog, folder)
        interrupt.cancel()
        return {}
    HYBRID.open(catalog, folder)("carry on from there")
    return {"interrupted_build_s": time.perf_counter() - start}
