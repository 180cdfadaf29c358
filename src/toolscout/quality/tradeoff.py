"""What `select` gains and costs at each threshold, and the best one for a user's requests."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from toolscout.catalog import Json
from toolscout.quality.evaluate import Outcome
from toolscout.quality.metrics import recall
from toolscout.search.cut import DEFAULT_LIMIT, cut_by_confidence
from toolscout.search.hits import Hit

_SHOWN = (0.1, 0.3, 0.5, 0.7, 0.9)
_TRIED = [step / 50 for step in range(1, 50)]
_COST_OF_A_TOOL = 0.02


def tradeoff(outcomes: Sequence[Outcome], threshold: float) -> Json:
    """The figures at the threshold in use, at some others, and at the one that fits best."""

    def at(value: float) -> Json:
        cut = partial(cut_by_confidence, threshold=value, limit=DEFAULT_LIMIT)
        return {"threshold": value, **figures(outcomes, cut)}

    return {
        "current": at(threshold),
        "others": [at(value) for value in _SHOWN if value != threshold],
        "fitted": max(map(at, _TRIED), key=_merit),
    }


def figures(outcomes: Sequence[Outcome], cut: Callable[[list[Hit]], list[Hit]] = list) -> Json:
    chosen = [(o.request.tools, [hit.tool.name for hit in cut(o.candidates)]) for o in outcomes]
    needing = [(needed, names) for needed, names in chosen if needed]
    others = [not names for needed, names in chosen if not needed]
    return {
        "recall": fmean(recall(needed, names) for needed, names in needing),
        "tools": fmean(len(names) for _, names in needing),
        "none_when_none_fits": fmean(others) if others else None,
    }


def _merit(row: Json) -> float:
    return float(row["recall"] + (row["none_when_none_fits"] or 0) - _COST_OF_A_TOOL * row["tools"])
