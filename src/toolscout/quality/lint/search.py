"""Rules that ask search itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from toolscout.catalog import Catalog
from toolscout.quality.lint.rules import listed
from toolscout.quality.neighbours import neighbours
from toolscout.quality.trials import Trials

# The share of a tool's own score at which another ties with it.
_TIE = 0.9
_RIVALS = 5
_TOP = 5
_ROUNDS = 5
_EXAMPLES_PER_ROUND = 2


def confusable(catalog: Catalog, trials: Trials) -> Iterator[tuple[str, str]]:
    """Pairs in which each tool's description finds the other about as well as itself."""
    described = [tool for tool in catalog if tool.description.strip()]
    rivals: dict[str, list[str]] = {}
    for tool, hits in neighbours(described, catalog, trials, _RIVALS + 1):
        own = next((hit.score for hit in hits if hit.tool.name == tool.name), 0)
        rivals[tool.name] = [
            hit.tool.name for hit in hits if hit.tool.name != tool.name and hit.score >= _TIE * own
        ]
    reported: set[str] = set()
    for name, others in rivals.items():
        mutual = [each for each in others if name in rivals.get(each, ()) and each not in reported]
        if mutual:
            reported.add(name)
            yield name, f"search hardly tells it from {listed([repr(each) for each in mutual])}"


def unfound(catalog: Catalog, trials: Trials) -> Iterator[tuple[str, str]]:
    """Tools that most of their examples miss.

    An example in the index always finds its tool, so each is asked while it is held out. Each
    round holds out a fifth of every tool's examples, so that no tool is at a disadvantage.
    """
    top = max(min(_TOP, len(catalog) // _TOP), 1)
    asked: Counter[str] = Counter()
    misses: dict[str, list[tuple[str, str | None]]] = {tool.name: [] for tool in catalog}
    for round_ in range(_ROUNDS):
        held = {tool.name: _held_out(tool.examples, round_) for tool in catalog}
        owners = [name for name, examples in held.items() for _ in examples]
        queries = [query for examples in held.values() for query in examples]
        if not queries:
            continue
        rest = (
            replace(tool, examples=[each for each in tool.examples if each not in held[tool.name]])
            for tool in catalog
        )
        with trials.index(rest) as index:
            for name, query in zip(owners, trials.prepared(queries, "Searching"), strict=True):
                found = [hit.tool.name for hit in index.search(query, top)]
                asked[name] += 1
                if name not in found:
                    misses[name].append((query, found[0] if found else None))
    for name, missed in misses.items():
        if len(missed) > asked[name] / 2:
            query, winner = missed[0]
            yield (
                name,
                f"{len(missed)} of {asked[name]} held-out examples miss it in the top {top}; "
                f"{query[:80]!r} finds {repr(winner) if winner else 'nothing'}",
            )


def _held_out(examples: Sequence[str], round_: int) -> list[str]:
    """Spread over the list, since examples usually come grouped by language."""
    usable = [example for example in examples if example.strip()]
    sampled = min(len(usable), _ROUNDS * _EXAMPLES_PER_ROUND)
    return [usable[at * len(usable) // sampled] for at in range(round_, sampled, _ROUNDS)]
