"""From what a user said to the queries that are scored."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from toolscout.search.calibration import Doubles, sigmoid, weights
from toolscout.search.clauses import clauses
from toolscout.search.probes import Probes
from toolscout.search.ranking import Query
from toolscout.search.texts import encodable
from toolscout.search.vectors import Vectors

_REMEMBERED_QUERIES = 1024
_TURNS_LOOKED_BACK = 4
_LONGEST_FOLLOW_UP = 120
_LONGEST_CONTEXT = 300
_FOLLOW_UP_ODDS = 0.35
_SMALL_TALK_LIKENESS = 0.5
_NO_VECTOR = np.empty(0, np.float32)


class Reader:
    """Without vectors there is no telling what a text means, so it is read as it stands."""

    def __init__(self, vectors: Vectors | None) -> None:
        self._vectors = vectors
        embed = vectors.of_query if vectors else lambda text: _NO_VECTOR
        self._vector = lru_cache(_REMEMBERED_QUERIES)(embed)

    @cached_property
    def probes(self) -> Probes | None:
        return Probes(self._vectors) if self._vectors else None

    def read(self, text: str, history: Sequence[str] = ()) -> list[Query]:
        """The whole request, and then each of its clauses if it has several."""
        if self._vectors is None:
            return [self.query(text)]
        if history and self._follows_up(text):
            # The encoder does better with both in one text than any blend of their vectors.
            return [Query(text, self._vector(" ".join([*self._context(history), text])))]
        return [self.query(part) for part in (text, *clauses(text))]

    def query(self, text: str) -> Query:
        return Query(text, self._vector(text))

    def follow_up_features(self, text: str) -> Doubles:
        assert self.probes
        vector = self._vector(text)
        likenesses = self.probes.like_follow_up(vector), self.probes.like_small_talk(vector)
        return np.array([*likenesses, np.log(len(text.encode())), 1])

    def _follows_up(self, text: str) -> bool:
        if len(text) > _LONGEST_FOLLOW_UP:
            return False
        return (
            sigmoid(float(self.follow_up_features(text) @ weights("follow_up"))) > _FOLLOW_UP_ODDS
        )

    def _context(self, history: Sequence[str]) -> list[str]:
        """The turns since the subject last changed, without small talk."""
        assert self.probes
        context: list[str] = []
        for turn in reversed(history[-_TURNS_LOOKED_BACK:]):
            if not (turn := encodable(turn.strip())):
                continue
            if self._follows_up(turn):
                context.insert(0, turn)
            elif self.probes.like_small_talk(self._vector(turn)) < _SMALL_TALK_LIKENESS:
                return [turn[-_LONGEST_CONTEXT:], *context]
        return context
