"""The best rows of a score array. Among equals the earlier row wins, in every process."""

import math
from collections.abc import Callable

import numpy as np

from toolscout.embedders.base import Floats

_FEW = 16


def top_rows(scores: Floats, count: int, floor: float = -math.inf) -> list[int]:
    """At most `count` rows that score above `floor`, the best first."""
    if count > _FEW:
        least = np.partition(scores, -count)[-count] if count < len(scores) else floor
        rows = np.flatnonzero(scores >= least if least > floor else scores > floor)
        best: list[int] = rows[np.argsort(-scores[rows], kind="stable")[:count]].tolist()
        return best
    # A few vectorised passes cost less than one partition.
    left, best = scores.copy(), []
    for _ in range(count):
        row = int(left.argmax())
        if not left.item(row) > floor:
            break
        best.append(row)
        left[row] = -math.inf
    return best


def top_allowed_rows(
    scores: Floats, count: int, floor: float, allow: Callable[[int], bool]
) -> list[int]:
    """`allow` may be slow, so it is asked about as few rows as possible."""
    kept: list[int] = []
    asked, depth = 0, count
    while True:
        rows = top_rows(scores, depth, floor)
        for row in rows[asked:]:
            if allow(row):
                kept.append(row)
                if len(kept) == count:
                    return kept
        if len(rows) < depth:
            return kept
        asked, depth = depth, depth * 8
