"""Running labelled requests through an index, and summing up how it did."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from toolscout.catalog import Json
from toolscout.quality.metrics import DEPTH, estimate, measure, recall
from toolscout.search.confidence import CANDIDATES
from toolscout.search.hits import Hit
from toolscout.search.index import Index
from toolscout.sources.requests import Request


@dataclass(frozen=True)
class Outcome:
    request: Request
    ranked: list[str]
    seconds: float
    candidates: list[Hit]
    """What `select` chooses among, if that was asked for."""


def run(
    index: Index, conversations: Sequence[Sequence[Request]], *, select: bool = False
) -> Iterator[Outcome]:
    for turns in conversations:
        history: list[str] = []
        for request in turns:
            started = time.perf_counter()
            hits = index.search(request.query, DEPTH, history=history)
            seconds = time.perf_counter() - started
            candidates = []
            if select:
                candidates = index.select(
                    request.query, limit=CANDIDATES, threshold=0, history=history
                )
            yield Outcome(request, [hit.tool.name for hit in hits], seconds, candidates)
            history.append(request.query)


def summarize(outcomes: Sequence[Outcome]) -> Json:
    """Figures for all requests that need a tool, and for each language among them."""
    labelled = [outcome for outcome in outcomes if outcome.request.tools]
    by_language = defaultdict(list)
    for outcome in labelled:
        by_language[outcome.request.lang or "unknown"].append(outcome)
    return {
        "all": _figures(labelled),
        "languages": {lang: _figures(by_language[lang]) for lang in sorted(by_language)},
    }


def worst_misses(outcomes: Sequence[Outcome], count: int) -> list[Json]:
    def badness(outcome: Outcome) -> tuple[float, float]:
        figures = measure(outcome.request.tools, outcome.ranked)
        return figures["recall@5"], figures["ndcg@10"]

    missed = [o for o in outcomes if o.request.tools and recall(o.request.tools, o.ranked[:5]) < 1]
    return [
        {
            "place": outcome.request.place,
            "query": outcome.request.query,
            "needed": list(outcome.request.tools),
            "found": outcome.ranked[:5],
        }
        for outcome in sorted(missed, key=badness)[:count]
    ]


def _figures(outcomes: Sequence[Outcome]) -> Json:
    measured = [measure(outcome.request.tools, outcome.ranked) for outcome in outcomes]
    estimates = {name: estimate([each[name] for each in measured]) for name in measured[0]}
    p50, p99 = np.percentile([outcome.seconds * 1000 for outcome in outcomes], [50, 99])
    return {
        "requests": len(outcomes),
        **{name: figure.value for name, figure in estimates.items()},
        "intervals": {name: [figure.low, figure.high] for name, figure in estimates.items()},
        "p50_ms": float(p50),
        "p99_ms": float(p99),
    }
