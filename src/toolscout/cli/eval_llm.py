"""The part of `eval` that asks a chat model."""

import click

from toolscout.catalog import Json
from toolscout.cli.output import one_line, print_table

_COLUMNS = {
    "first_right": ("first right", ".3f"),
    "all_right": ("all right", ".3f"),
    "steps": ("steps", ".2f"),
    "input_tokens": ("input tokens", ",.0f"),
    "refused": ("refused", ","),
}


def print_comparison(comparison: Json) -> None:
    model, results = comparison["model"], comparison["strategies"]
    click.echo(f"\nTools chosen by {one_line(model)}, as means for a request:")
    print_table(
        ["strategy", *(heading for heading, _ in _COLUMNS.values())],
        (
            [name, *(_cell(result[key], style) for key, (_, style) in _COLUMNS.items())]
            for name, result in results.items()
        ),
    )
    for name, result in results.items():
        if result["refusal"]:
            click.echo(one_line(f"{name}: {result['refusal']}"))


def _cell(figure: float | None, style: str) -> str:
    return "-" if figure is None else format(figure, style)
