"""`lint`: runs the rules."""

from collections.abc import Callable, Iterable, Iterator

from toolscout.catalog import Catalog, Tool
from toolscout.quality.languages import read_languages
from toolscout.quality.lint import coverage, descriptions, parameters, providers, search, validity
from toolscout.quality.lint.rules import RULES, Finding, enabled_rules, listed
from toolscout.quality.trials import Trials
from toolscout.search.index import Index

# Each gives what is wrong with one tool. All that it gives makes one finding.
_TOOL_CHECKS: dict[str, Callable[[Tool], Iterator[str]]] = {
    "missing-description": descriptions.missing,
    "vague-description": descriptions.vague,
    "untyped-parameter": parameters.untyped,
    "undescribed-parameter": parameters.undescribed,
    "choices-without-enum": parameters.choices_in_prose,
    "date-without-format": parameters.unformatted_dates,
    "unknown-required": validity.unknown_required,
    "invalid-schema": validity.invalid,
    "refused-name": providers.refused_name,
    "refused-schema": providers.refused_schema,
    "oversized-definition": providers.oversized,
}
SEARCH_CHECKS = {
    "confusable-tools": search.confusable,
    "unfound-by-examples": search.unfound,
}


def lint(
    source: Catalog | Index,
    *,
    languages: Iterable[str] = (),
    disable: Iterable[str] = (),
    trials: Trials | None = None,
) -> list[Finding]:
    """Findings in the catalog's order, those about the whole catalog first.

    The rules that search need a model, so they run only given an index, which is left as it is,
    or `trials`. `languages` are those that every tool should have examples in.
    """
    enabled = enabled_rules(disable)
    wanted = read_languages(languages)
    if isinstance(source, Index):
        catalog, trials = source.catalog, trials or Trials.like(source)
    else:
        catalog = source
    found: list[tuple[str, str | None, str]] = []
    if "unreadable-tool" in enabled:
        found += [("unreadable-tool", None, problem) for problem in catalog.problems]
    for rule, check in _TOOL_CHECKS.items():
        for tool in catalog if rule in enabled else ():
            if faults := list(dict.fromkeys(check(tool))):
                found.append((rule, tool.name, listed(faults)))
    if "missing-examples" in enabled:
        found += [("missing-examples", *each) for each in coverage.missing(catalog, wanted)]
    for rule, search_check in SEARCH_CHECKS.items():
        if trials and rule in enabled and len(catalog) > 1:
            found += [(rule, *each) for each in search_check(catalog, trials)]
    positions = {name: at for at, name in enumerate([None, *(tool.name for tool in catalog)])}
    found.sort(key=lambda each: positions[each[1]])
    return [Finding(RULES[rule], tool, message) for rule, tool, message in found]
