import os
import re
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolscout.catalog import Catalog
from toolscout.cli.options import Backend, backend_options, catalog_options, json_option
from toolscout.cli.output import one_line, print_json

if TYPE_CHECKING:
    from toolscout.quality.lint import Finding
    from toolscout.quality.lint.places import Place

FINDINGS = 1

Placed = list[tuple["Finding", "Place | None"]]


def _list_rules(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from toolscout.quality.lint import RULES

        for rule in RULES.values():
            click.echo(f"{rule.name} ({rule.severity})\n  {rule.reason}\n  Fix: {rule.fix}")
        context.exit()


@click.command("lint")
@catalog_options
@click.option("--lang", multiple=True, metavar="CODES", help="Languages that need examples: en,ko.")
@click.option("--disable", multiple=True, metavar="RULES", help="Rules to switch off, by name.")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"], case_sensitive=False),
    default="text",
    show_default=True,
    help="github prints annotations for GitHub Actions.",
)
@json_option
@click.option(
    "--rules",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_rules,
    help="List the rules, with reasons and fixes.",
)
@backend_options
def command(
    catalog: Catalog,
    lang: tuple[str, ...],
    disable: tuple[str, ...],
    strict: bool,
    form: str,
    as_json: bool,
    backend: Backend,
) -> None:
    """Find what would make a search miss or a call fail. Exits 1 on errors.

    \b
    toolscout lint --tools tools.json --examples examples.jsonl --lang en,ko
    """
    from toolscout.quality.lint import lint
    from toolscout.quality.lint.places import Places
    from toolscout.quality.lint.rules import enabled_rules
    from toolscout.quality.lint.run import SEARCH_CHECKS
    from toolscout.quality.trials import open_trials

    context = click.get_current_context()
    disabled = re.findall(r"[^\s,]+", ",".join(disable).lower())
    searches = enabled_rules(disabled) & SEARCH_CHECKS.keys()
    with open_trials(backend.model, backend.store) if searches else nullcontext() as trials:
        findings = lint(catalog, languages=lang, disable=disabled, trials=trials)
    places = Places(context.params["tools"] if findings else ())
    placed = [(each, places.of(catalog.get(each.tool or ""))) for each in findings]
    severities: Counter[str] = Counter(finding.rule.severity for finding in findings)
    if as_json or form == "json":
        _print_json(placed, len(catalog), severities)
    else:
        (_print_annotations if form == "github" else _print_text)(placed)
        errors, warnings = (_counted(severities[each], each) for each in ("error", "warning"))
        click.echo(f"{_counted(len(catalog), 'tool')}: {errors}, {warnings}.")
    if severities["error"] or (strict and findings):
        context.exit(FINDINGS)


def _print_text(placed: Placed) -> None:
    """By rule, so that each reason and fix is said once."""
    rules = dict.fromkeys(finding.rule for finding, _ in placed)
    for rule in sorted(rules, key=lambda rule: rule.severity != "error"):
        click.echo(f"{rule.severity} {rule.name}: {rule.reason}")
        for finding, place in placed:
            if finding.rule is rule:
                where = [":".join(map(str, filter(None, place)))] if place else []
                parts = filter(None, [*where, finding.tool, finding.message])
                click.echo(f"  {one_line(': '.join(parts))}")
        click.echo(f"  Fix: {rule.fix}\n")


def _print_json(placed: Placed, tools: int, severities: Counter[str]) -> None:
    findings = [
        finding.as_json() | {"file": place and str(place.file), "line": place and place.line}
        for finding, place in placed
    ]
    print_json(
        {
            "tools": tools,
            "errors": severities["error"],
            "warnings": severities["warning"],
            "findings": findings,
        }
    )


def _print_annotations(placed: Placed) -> None:
    for finding, place in placed:
        rule = finding.rule
        fields = {"file": _in_repository(place.file), "line": place.line} if place else {}
        fields["title"] = ": ".join(filter(None, [rule.name, one_line(finding.tool or "")]))
        settings = ",".join(
            f"{key}={_escape(str(value), also=':,')}" for key, value in fields.items() if value
        )
        text = f"{one_line(finding.message)}\n{rule.reason}\nFix: {rule.fix}"
        click.echo(f"::{rule.severity} {settings}::{_escape(text)}")


def _in_repository(file: Path) -> str:
    """GitHub attaches an annotation only to a path from the repository's root."""
    root = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    whole = file.resolve()
    return (whole.relative_to(root) if whole.is_relative_to(root) else file).as_posix()


def _escape(text: str, also: str = "") -> str:
    return text.translate({ord(special): f"%{ord(special):02X}" for special in f"%\r\n{also}"})


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
