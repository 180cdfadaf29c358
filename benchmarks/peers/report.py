"""The saved cells as Markdown tables and a chart, written between the page's markers."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.peers.cells import Cells, Place
from benchmarks.peers.chart import Point, chart
from benchmarks.peers.data import RECALL_SETS, SIZES, recall_columns
from benchmarks.peers.engines import ENGINES, HYBRID, LEXICAL, SEARCHERS, Engine
from benchmarks.peers.targets import Target, targets
from benchmarks.peers.worker import START_SIZE

_BEGIN, _END = "<!-- figures begin -->", "<!-- figures end -->"
_ENOUGH_FOR_P99 = 100
_UNMEASURED = "–"


class Measure(NamedTuple):
    title: str
    key: str
    places: Sequence[Place] = SIZES
    more_is_better: bool = False


_BY_SIZE = (
    Measure("Latency p50, ms", "p50_ms"),
    Measure("Latency p99, ms", "p99_ms"),
    Measure("Queries a second from two threads", "two_threads_qps", more_is_better=True),
    Measure("First build, s", "build_s"),
    Measure("Peak memory, MB", "peak_mb"),
)
_START = Measure("Start to first result, s", "start_s", [START_SIZE])
_CPU = Measure("CPU time a query, ms", "cpu_ms", [START_SIZE])
_INSTALL = Measure("Installed, MB", "install_mb", ["install"])
_RECALLS = tuple(
    Measure(column, column, [name], more_is_better=True)
    for name in RECALL_SETS
    for column in recall_columns(name)
)


def rewrite(page: Path, cells: Cells) -> None:
    before, begin, rest = page.read_text(encoding="utf-8").partition(_BEGIN)
    _, end, after = rest.partition(_END)
    if not end:
        raise click.UsageError(f"{page} needs the lines {_BEGIN} and {_END}")
    figures = "\n\n".join(_sections(cells, page.with_suffix(".svg")))
    page.write_text(f"{before}{begin}\n\n{figures}\n\n{end}{after}", encoding="utf-8")


def targets_table(cells: Cells) -> str:
    return _table(["Measure", "Computed as", "Result", "Target", "Met"], map(_row, targets(cells)))


def _sections(cells: Cells, image: Path) -> Iterator[str]:
    machines = {cell["machine"] for engine in ENGINES.values() for cell in cells.measured(engine)}
    yield f"Hardware: {'; '.join(sorted(machines))}."
    yield "## Recall@5"
    yield from _chart(cells, image)
    yield _side_by_side(cells, _RECALLS)
    yield "## Speed and memory"
    for measure in _BY_SIZE:
        yield f"### {measure.title}"
        yield _table(
            ["Engine", *(f"{size:,} tools" for size in SIZES)],
            (
                [engine.label, *(_shown(cells, engine, size, measure) for size in SIZES)]
                for engine in (ENGINES.values() if measure.key.endswith("_ms") else SEARCHERS)
            ),
        )
    yield f"### Start-up and CPU time at {START_SIZE:,} tools, and install size"
    yield _table(
        ["Engine", _START.title, "Starts from", _CPU.title, _INSTALL.title, "Versions"],
        (
            [
                engine.label,
                _shown(cells, engine, START_SIZE, _START),
                f"its saved {engine.keeps}" if engine.keeps else "scratch: it saves no index",
                _shown(cells, engine, START_SIZE, _CPU),
                _shown(cells, engine, "install", _INSTALL),
                cells.get(engine, "install").get("versions", _UNMEASURED),
            ]
            for engine in SEARCHERS
        ),
    )
    yield "## Targets"
    yield targets_table(cells)
    yield "## Where a peer wins"
    yield "Semantic peers stand against toolscout hybrid, and the rest against toolscout lexical."
    wins = list(_wins(cells))
    yield _table(["Peer", "Measure", "Peer against toolscout"], wins) if wins else "None was ahead."


def _chart(cells: Cells, image: Path) -> Iterator[str]:
    recalls = [[_recall(cells, engine, measure) for engine in SEARCHERS] for measure in _RECALLS]
    complete = [[value for value in column if value is not None] for column in recalls]
    complete = [column for column in complete if len(column) == len(SEARCHERS)]
    points = [
        Point(engine.label, milliseconds, statistics.fmean(values), engine.ours)
        for engine, values in zip(SEARCHERS, zip(*complete, strict=True), strict=False)
        if (milliseconds := cells.figure(engine, START_SIZE, "p50_ms"))
    ]
    if points:
        titles = f"p50 at {START_SIZE:,} tools, ms (log scale)", "mean recall@5"
        image.write_text(chart(points, *titles), encoding="utf-8")
        yield f"![Mean recall@5 against median latency for each engine]({image.name})"
        yield f"The chart averages the {len(complete)} columns below that every engine completed."


def _recall(cells: Cells, engine: Engine, measure: Measure) -> float | None:
    return cells.figure(engine, measure.places[0], measure.key)


def _side_by_side(cells: Cells, measures: Sequence[Measure]) -> str:
    return _table(
        ["Engine", *(measure.title for measure in measures)],
        (
            [engine.label, *(_shown(cells, engine, each.places[0], each) for each in measures)]
            for engine in SEARCHERS
        ),
    )


def _wins(cells: Cells) -> Iterator[list[str]]:
    for peer in (engine for engine in SEARCHERS if not engine.ours):
        ours = HYBRID if peer.semantic else LEXICAL
        for measure in (*_RECALLS, *_BY_SIZE, _START, _CPU, _INSTALL):
            ahead = [
                " against ".join(_shown(cells, engine, place, measure) for engine in (peer, ours))
                + (f" at {place:,} tools" if isinstance(place, int) else "")
                for place in measure.places
                if _beats(cells, peer, ours, place, measure)
            ]
            if ahead:
                title = f"Recall@5 on {measure.title}" if measure in _RECALLS else measure.title
                yield [peer.label, title, "; ".join(ahead)]


def _beats(cells: Cells, peer: Engine, ours: Engine, place: Place, measure: Measure) -> bool:
    theirs, own = (cells.figure(engine, place, measure.key) for engine in (peer, ours))
    if theirs is None or own is None:
        return False
    return theirs > own if measure.more_is_better else theirs < own


def _shown(cells: Cells, engine: Engine, place: Place, measure: Measure) -> str:
    cell = cells.get(engine, place)
    if "projected_s" in cell:
        return f"left out ({_number(cell['projected_s'] / 60)} min)"
    if measure.key not in cell:
        return "failed" if "failed" in cell else _UNMEASURED
    if measure in _RECALLS:
        return f"{cell[measure.key]:.3f}"
    thin = measure.key == "p99_ms" and cell["queries"] < _ENOUGH_FOR_P99
    return _number(cell[measure.key]) + ("†" if thin else "")


def _row(target: Target) -> list[str]:
    goal = f"≤ {target.at_most:g}" if target.at_least is None else f"≥ {target.at_least:g}"
    if target.value is None:
        result, verdict = _UNMEASURED, "not measured"
    else:
        result, verdict = _number(target.value) + target.unit, "yes" if target.met else "**no**"
    return [target.measure, target.against, result, goal + target.unit, verdict]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])
