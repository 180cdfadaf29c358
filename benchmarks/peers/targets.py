"""toolscout's targets, each computed from the saved cells."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.peers.cells import Cells
from benchmarks.peers.data import SIZES
from benchmarks.peers.engines import (
    BM25S,
    ENCODING,
    HYBRID,
    LANGGRAPH,
    LEXICAL,
    RATEL_BM25,
    RATEL_HYBRID,
    Engine,
)
from benchmarks.peers.worker import START_SIZE, UPKEEP_SIZE

_SEMANTIC_PEERS = (RATEL_HYBRID, LANGGRAPH)


class Target(NamedTuple):
    measure: str
    against: str
    value: float | None
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "×"

    @property
    def met(self) -> bool:
        if self.value is None:
            return False
        if self.at_least is not None:
            return self.value >= self.at_least
        return self.at_most is not None and self.value <= self.at_most


def targets(cells: Cells) -> Iterator[Target]:
    yield from _querying(cells)
    yield from _building(cells)
    yield _lead(cells, "Start to first result", HYBRID, _SEMANTIC_PEERS, START_SIZE, "start_s", 5)
    yield _lead(cells, "Peak memory", HYBRID, _SEMANTIC_PEERS, 10_000, "peak_mb", 2)
    yield Target(
        "`import toolscout` and `toolscout --help`",
        "onnxruntime and tokenizers loaded",
        cells.figure(HYBRID, "install", "heavy_modules"),
        at_most=0,
        unit="",
    )


def _querying(cells: Cells) -> Iterator[Target]:
    for size in (1_000, 10_000):
        yield _lead(cells, "Hybrid p50", HYBRID, _SEMANTIC_PEERS, size, "p50_ms", 8)
    yield _lead(cells, "Hybrid p50", HYBRID, [ENCODING], START_SIZE, "p50_ms", 6)
    for size, most in ((10_000, 1.3), (100_000, 3)):
        yield Target(
            f"Hybrid p50, {size:,} tools",
            "search ÷ our bare encoder call",
            _within(cells, size, "beside_encoder_ms", "encoder_ms"),
            at_most=most,
        )
    for peer, least in ((BM25S, 1.5), (RATEL_BM25, 1)):
        for size in SIZES[1:]:
            yield _lead(cells, "Lexical p50", LEXICAL, [peer], size, "p50_ms", least)
    for size in (1_000, 10_000):
        yield Target(
            f"Hybrid queries a second, {size:,} tools",
            "two threads ÷ one",
            _within(cells, size, "two_threads_qps", "one_thread_qps"),
            at_least=1.7,
        )
    idle = [cell["idle_percent"] for cell in cells.measured(HYBRID) if "idle_percent" in cell]
    yield Target(
        "Idle CPU, worst size", "share of a core", max(idle, default=None), at_most=1, unit="%"
    )


def _building(cells: Cells) -> Iterator[Target]:
    growth = _ratio(cells.figure(HYBRID, 10_000, "build_s"), cells.figure(HYBRID, 1_000, "build_s"))
    yield Target(
        "First build, time a tool", "at 10,000 ÷ at 1,000", _ratio(growth, 10), at_most=1.2
    )
    yield Target(
        f"First build, {START_SIZE:,} tools",
        "interrupted and resumed ÷ in one go",
        _within(cells, START_SIZE, "interrupted_build_s", "build_s"),
        at_most=1.2,
    )
    for measure, key, least in (
        ("Reopening", "reopen_s", 30),
        ("Changing one of", "change_s", 500),
    ):
        yield Target(
            f"{measure} {UPKEEP_SIZE:,} tools",
            "building them ÷ this",
            _within(cells, UPKEEP_SIZE, "build_s", key),
            at_least=least,
        )


def _lead(
    cells: Cells,
    measure: str,
    ours: Engine,
    peers: Sequence[Engine],
    size: int,
    key: str,
    least: float,
) -> Target:
    """The best peer's figure over ours. With a peer unmeasured, nobody knows which is best."""
    title = f"{measure}, {size:,} tools"
    floors = [floor for peer in peers if (floor := _floor(cells, peer, size, key))]
    if len(floors) < len(peers):
        labels = " or ".join(peer.label for peer in peers)
        return Target(title, f"{labels} ÷ ours", None, at_least=least)
    best, label = min(floors)
    value = _ratio(best, cells.figure(ours, size, key))
    return Target(title, f"{label} ÷ ours", value, at_least=least)


def _floor(cells: Cells, peer: Engine, size: int, key: str) -> tuple[float, str] | None:
    """Where a peer was left out, its figure at a smaller size stands in, in its favour."""
    for place in sorted((place for place in SIZES if place <= size), reverse=True):
        cell = cells.get(peer, place)
        if key in cell:
            return cell[key], peer.label if place == size else f"{peer.label} at {place:,} tools"
        if "projected_s" not in cell:
            break
    return None


def _within(cells: Cells, size: int, numerator: str, denominator: str) -> float | None:
    return _ratio(cells.figure(HYBRID, size, numerator), cells.figure(HYBRID, size, denominator))


def _ratio(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or denominator is None else numerator / denominator
