"""The rule about languages that a tool has no example in."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from toolscout.catalog import Catalog
from toolscout.quality.languages import Language, script_name, script_of
from toolscout.quality.lint.rules import listed

_FEW_TOOLS = 5


def missing(catalog: Catalog, languages: Sequence[Language]) -> Iterator[tuple[str | None, str]]:
    """A language that most of a catalog lacks is one finding, not one a tool."""
    scripts = {tool.name: set(map(script_of, tool.examples)) for tool in catalog}
    wanted = [(each.name, each.script) for each in languages] or _usual(scripts)
    gaps = defaultdict(list)
    for language, script in wanted:
        lacking = [name for name, found in scripts.items() if script not in found]
        if len(lacking) > max(len(catalog) / 2, _FEW_TOOLS):
            share = f"{len(lacking)} of {len(catalog)} tools"
            yield None, f"{share} have no example in {language}: {listed(lacking)}"
        else:
            for name in lacking:
                gaps[name].append(language)
    for name, absent in gaps.items():
        yield name, f"it has no example in {' or '.join(absent)}"


def _usual(scripts: dict[str, set[str | None]]) -> list[tuple[str, str]]:
    """The scripts that most tools with examples have; none if there are no examples."""
    uses = Counter(script for found in scripts.values() for script in found if script)
    with_examples = sum(map(bool, scripts.values()))
    return sorted((script_name(each), each) for each in uses if uses[each] > with_examples / 2)
