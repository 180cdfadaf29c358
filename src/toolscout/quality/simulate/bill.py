"""One conversation's requests, priced under exact-prefix caching."""

from collections.abc import Hashable
from dataclasses import dataclass

from toolscout.quality.simulate.assumptions import Assumptions


@dataclass(slots=True)
class TurnCost:
    dollars: float = 0
    steps: int = 0
    definition_tokens: int = 0
    """In the turn's last request: the tools array, and every delivery so far."""
    needed: int = 0
    missed: int = 0


class Bill:
    """The prompt is the tools, the system text, then a history that only grows.

    So what is cached is one length for each tools array that was used.
    """

    def __init__(self, assumed: Assumptions) -> None:
        self._assumed = assumed
        self._cached: dict[Hashable, tuple[int, float]] = {}
        self._clock = 0.0
        self._array: Hashable = None
        self._array_tokens = 0
        self._warm = 0
        self._history = 0
        self._delivered = 0
        self.turns: list[TurnCost] = []

    def use_array(self, identity: Hashable, tokens: int, *, shared: bool = False) -> None:
        """A `shared` array is every conversation's, so other traffic keeps it in the cache."""
        self._array, self._array_tokens = identity, tokens
        front = tokens + self._assumed.system_tokens
        warm = shared and not self._assumed.cold and front >= self._assumed.cache_minimum
        self._warm = front if warm else 0

    def user_says(self, tokens: int) -> TurnCost:
        self._clock += self._assumed.pause
        self._history += tokens
        self.turns.append(TurnCost())
        return self.turns[-1]

    def deliver(self, tokens: int) -> None:
        self._history += tokens
        self._delivered += tokens

    def step(self, written: int, result: int = 0) -> None:
        """One request, in which the model writes some tokens, and the result that answers it."""
        assumed, turn = self._assumed, self.turns[-1]
        prompt = self._array_tokens + assumed.system_tokens + self._history
        if prompt < assumed.cache_minimum:
            weighted = float(prompt)
        else:
            cached, used = self._cached.get(self._array, (0, 0.0))
            read = max(cached if self._clock - used <= assumed.cache_lifetime else 0, self._warm)
            weighted = read * assumed.cache_read + (prompt - read) * assumed.cache_write
            self._cached[self._array] = prompt, self._clock
        turn.dollars += (weighted * assumed.input_price + written * assumed.output_price) / 1e6
        turn.steps += 1
        turn.definition_tokens = self._array_tokens + self._delivered
        self._history += written + result
