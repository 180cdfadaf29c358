"""How good one ranking of tools is, and how sure a mean of such figures is."""

import math
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import NamedTuple

DEPTH = 10
_Z_95 = 1.96


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    value: float
    low: float
    high: float


def recall(needed: Collection[str], found: Sequence[str]) -> float:
    return sum(name in needed for name in found) / len(needed)


def measure(needed: Collection[str], ranked: Sequence[str]) -> dict[str, float]:
    ranks = [rank for rank, name in enumerate(ranked[:DEPTH], 1) if name in needed]
    ideal = range(1, min(len(needed), DEPTH) + 1)
    return {
        "recall@1": recall(needed, ranked[:1]),
        "recall@5": recall(needed, ranked[:5]),
        "mrr": 1 / ranks[0] if ranks else 0.0,
        "ndcg@10": _gain(ranks) / _gain(ideal),
    }


def estimate(values: Sequence[float]) -> Estimate:
    """Wilson's interval. For values between 0 and 1, rather than only those, it errs wide."""
    mean, spread = fmean(values), _Z_95**2 / len(values)
    centre = (mean + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * mean * (1 - mean) + spread**2 / 4) / (1 + spread)
    return Estimate(mean, min(max(centre - margin, 0), mean), max(min(centre + margin, 1), mean))


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)
