"""Running every strategy over the conversations, and summing up."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from toolscout.quality.simulate.bill import TurnCost
from toolscout.quality.simulate.conversations import Conversation
from toolscout.quality.simulate.strategies import PREFETCH, SEARCH, WHOLE, Replay

# Less than this does not pay for the extra steps and the risk of a miss.
_WORTHWHILE_SAVING = 0.1


@dataclass(frozen=True, slots=True)
class Outcome:
    """One strategy's means. Savings are shares of the whole catalog's figure."""

    strategy: str
    definition_tokens: float
    token_saving: float
    steps: float
    missed: float
    """The share of needed tools that the first attempt did not give."""
    cost: float
    """Dollars for a conversation."""
    cost_saving: float
    cost_by_turn: list[float]


def simulate(replay: Replay, conversations: Sequence[Conversation]) -> list[Outcome]:
    from tqdm import tqdm

    runs = {
        name: [run(each) for each in tqdm(conversations, name, delay=1, leave=False, disable=None)]
        for name, run in replay.strategies.items()
    }
    whole = _summary(WHOLE, runs[WHOLE], None)
    return [_summary(name, run, whole) for name, run in runs.items()]


def verdict(outcomes: Sequence[Outcome]) -> str:
    ours = [outcome for outcome in outcomes if outcome.strategy in (SEARCH, PREFETCH)]
    best = min(ours, key=lambda outcome: outcome.cost)
    name = SEARCH if best.strategy == SEARCH else f"{SEARCH} {PREFETCH}"
    change = f"{abs(best.cost_saving):.0%} {'less' if best.cost_saving > 0 else 'more'}"
    comparison = f"{name} costs {change} than the cached whole catalog."
    if best.cost_saving < _WORTHWHILE_SAVING:
        return f"This catalog is too small to gain on cost: {comparison}"
    return comparison


def _summary(strategy: str, run: list[list[TurnCost]], whole: Outcome | None) -> Outcome:
    turns = list(itertools.chain.from_iterable(run))
    tokens = fmean(turn.definition_tokens for turn in turns)
    cost = sum(turn.dollars for turn in turns) / len(run)
    return Outcome(
        strategy=strategy,
        definition_tokens=tokens,
        token_saving=_saving(tokens, whole.definition_tokens if whole else 0),
        steps=fmean(turn.steps for turn in turns),
        missed=sum(turn.missed for turn in turns) / max(sum(turn.needed for turn in turns), 1),
        cost=cost,
        cost_saving=_saving(cost, whole.cost if whole else 0),
        cost_by_turn=[
            fmean(turn.dollars for turn in place if turn) for place in itertools.zip_longest(*run)
        ],
    )


def _saving(figure: float, baseline: float) -> float:
    return 1 - figure / baseline if baseline else 0.0
