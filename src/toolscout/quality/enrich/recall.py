"""What the written requests do for search, measured on some that are held back."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolscout.catalog import Catalog
from toolscout.quality.enrich.examples_file import Row
from toolscout.quality.enrich.plan import without_our_rows
from toolscout.quality.trials import Trials

DEPTHS = (1, 5)
MAX_HELD_BACK = 2000


@dataclass(frozen=True)
class Recall:
    lang: str
    requests: int
    before: dict[int, float]
    """By depth, with people's examples alone."""
    after: dict[int, float]


def measure(catalog: Catalog, rows: Sequence[Row], trials: Trials) -> list[Recall]:
    """One request of each tool and language is asked, and is in neither index."""
    groups = defaultdict(list)
    for row in rows:
        if row.untouched and row.tools[0] in catalog:
            groups[row.tools[0], row.lang].append(row)
    # At random, as a model's first request is its most obvious and its last its oddest.
    chance = random.Random(0)
    held = [chance.choice(group) for group in groups.values() if len(group) > 1]
    held = chance.sample(held, min(len(held), MAX_HELD_BACK))
    if not held:
        return []
    asked = {row.query for row in held}
    added: dict[str, list[str]] = defaultdict(list)
    for (name, _), group in groups.items():
        added[name] += [row.query for row in group if row.query not in asked]
    plain = without_our_rows(catalog, rows)
    enriched = Catalog(
        replace(tool, examples=[*tool.examples, *added[tool.name]]) for tool in plain
    )
    before, after = (_found(each, held, trials) for each in (plain, enriched))
    return [
        Recall(
            lang,
            count,
            {depth: before[lang, depth] / count for depth in DEPTHS},
            {depth: after[lang, depth] / count for depth in DEPTHS},
        )
        for lang, count in sorted(Counter(str(row.lang) for row in held).items())
    ]


def _found(catalog: Catalog, held: list[Row], trials: Trials) -> Counter[tuple[str, int]]:
    found: Counter[tuple[str, int]] = Counter()
    queries = trials.prepared([row.query for row in held], "Measuring")
    with trials.index(catalog) as index:
        for row, query in zip(held, queries, strict=True):
            names = [hit.tool.name for hit in index.search(query, max(DEPTHS))]
            found.update((str(row.lang), k) for k in DEPTHS if row.tools[0] in names[:k])
    return found
