"""The chance that a query needs each of its best candidates.

It is the product of two fitted models: whether any candidate fits, and which one if so.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toolscout.search.calibration import Doubles, sigmoid, softmax, weights
from toolscout.search.probes import Probes
from toolscout.search.ranking import Query, Scores
from toolscout.search.snapshot import Snapshot
from toolscout.search.terms import terms
from toolscout.search.usage import SHARPNESS

CANDIDATES = 10


class Evidence(NamedTuple):
    kind: str
    """Which weights apply."""
    candidates: Doubles
    """A row of features for each candidate."""
    request: Doubles
    learned: Doubles


def gather(
    query: Query, scores: Scores, rows: Sequence[int], snapshot: Snapshot, probes: Probes | None
) -> Evidence:
    signals = {name: values[rows].astype(np.float64) for name, values in scores.signals.items()}
    learned = signals.get("learned", np.zeros(len(rows))) * SHARPNESS
    # In units of one term that only this tool has, which grows with the catalog.
    matched = signals["bm25"] / math.log1p((len(snapshot.tools) - 0.5) / 1.5)
    covered = matched / max(len(set(terms(query.text))), 1)
    enriched = np.array([bool(snapshot.tools[row].examples) for row in rows], np.float64)
    length = math.log(len(query.text.encode()))
    if probes is None:
        features = [np.log1p(matched), np.sqrt(covered)]
        request = [enriched.mean(), length, 1]
        return Evidence("lexical", np.column_stack(features), np.array(request), learned)
    relevance = probes.relevance(query.vector, scores.signals["cosine"][rows])
    features = [relevance, relevance * enriched.mean(), np.log1p(matched), np.sqrt(covered)]
    request = [probes.like_small_talk(query.vector), enriched.mean(), length, 1]
    return Evidence("semantic", np.column_stack(features), np.array(request), learned)


def fit_features(evidence: Evidence, shares: Doubles) -> Doubles:
    """What tells whether any candidate fits: the likeliest one, its lead, and the request."""
    best = shares.argmax()
    return np.concatenate([evidence.candidates[best], [shares[best]], evidence.request])


def confidences(evidence: Evidence) -> Doubles:
    shares = softmax(evidence.candidates @ weights(f"{evidence.kind}_which") + evidence.learned)
    logit = fit_features(evidence, shares) @ weights(f"{evidence.kind}_any")
    return shares * sigmoid(float(logit + max(evidence.learned[shares.argmax()], 0)))
