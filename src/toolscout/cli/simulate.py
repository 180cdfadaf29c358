from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from toolscout.catalog import Catalog
from toolscout.cli.options import (
    Backend,
    Command,
    backend_options,
    catalog_options,
    json_option,
    ranking_option,
)
from toolscout.cli.output import print_json, print_table
from toolscout.errors import InputError
from toolscout.quality.simulate.assumptions import PROVIDERS, Assumptions
from toolscout.quality.simulate.chart import svg_chart, text_chart
from toolscout.quality.simulate.conversations import joined, matched
from toolscout.quality.simulate.report import Outcome, simulate, verdict
from toolscout.quality.simulate.strategies import Replay
from toolscout.quality.tokens import load_counter
from toolscout.sources.requests import read_conversations

DEFAULT_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_TURNS = 10_000

_ASSUMPTIONS = {
    "input_price": (float, "Dollars for a million input tokens."),
    "output_price": (float, "Dollars for a million output tokens."),
    "cache_write": (float, "A cache write, as a multiple of the input price."),
    "cache_read": (float, "A cache read, as a multiple of the input price."),
    "cache_minimum": (int, "The fewest tokens that are cached."),
    "cache_lifetime": (float, "Seconds that an unused prefix stays cached."),
    "pause": (float, "Seconds between the user's turns."),
    "system_tokens": (int, "The size of the system prompt."),
    "reply_tokens": (int, "The size of the model's reply to a turn."),
    "call_tokens": (int, "The size of a tool call."),
    "result_tokens": (int, "The size of a tool's result."),
}


def _assumption_options(command: Command) -> Command:
    for name, (kind, about) in reversed(_ASSUMPTIONS.items()):
        values = {getattr(assumed, name) for assumed in PROVIDERS.values()}
        default = f"{values.pop():g}" if len(values) == 1 else "the provider's"
        flag, about = f"--{name.replace('_', '-')}", f"{about}  [default: {default}]"
        command = click.option(flag, type=kind, metavar="N", help=about)(command)
    return command


@click.command("simulate")
@catalog_options
@click.option(
    "--conversations", "source", required=True, metavar="FILE", help="Labelled conversations."
)
@click.option(
    "--turns",
    type=click.IntRange(1, MAX_TURNS),
    metavar="N",
    help="Join the conversations end to end into ones of this length.",
)
@click.option("--core", multiple=True, metavar="NAME", help="A tool that is always in the array.")
@click.option(
    "--provider",
    type=click.Choice(list(PROVIDERS)),
    default="anthropic",
    show_default=True,
    help="Whose cache rules to start from.",
)
@_assumption_options
@click.option("--cold", is_flag=True, help="No other conversation has cached the prompt's front.")
@click.option(
    "--tokenizer",
    default=DEFAULT_TOKENIZER,
    show_default=True,
    metavar="NAME",
    help="A hub name or a tokenizer.json.",
)
@click.option("--svg", type=click.Path(dir_okay=False), help="Also write the chart to this file.")
@ranking_option
@backend_options
@json_option
def command(
    catalog: Catalog,
    source: str,
    turns: int | None,
    core: tuple[str, ...],
    provider: str,
    tokenizer: str,
    svg: str | None,
    ranking: str,
    backend: Backend,
    as_json: bool,
    **given: Any,
) -> None:
    """Compare what conversations cost with and without toolscout.

    \b
    toolscout simulate --tools tools.json --conversations sessions.jsonl --turns 30
    """
    assumed = replace(PROVIDERS[provider], **{k: v for k, v in given.items() if v is not None})
    conversations = matched(read_conversations(source), catalog)
    for name in core:
        catalog.require(name)
    if turns:
        conversations = joined(conversations, turns)
    count = load_counter(tokenizer)
    with backend.index(catalog, ranking) as index:
        replay = Replay(index, count, assumed, core)
        outcomes = simulate(replay, conversations)
    facts: dict[str, Any] = {
        "tools": len(catalog),
        "catalog_tokens": replay.catalog_tokens,
        "conversations": len(conversations),
        "turns": sum(map(len, conversations)),
        "tokenizer": tokenizer,
        "provider": provider,
    }
    if as_json:
        results = {"strategies": list(map(asdict, outcomes)), "verdict": verdict(outcomes)}
        print_json(facts | {"assumptions": asdict(assumed)} | results)
    else:
        _print_report(facts, assumed, outcomes)
    if svg:
        try:
            Path(svg).expanduser().write_text(svg_chart(outcomes), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{svg}: {error.strerror}; choose another path for --svg") from error


def _print_report(facts: dict[str, Any], assumed: Assumptions, outcomes: list[Outcome]) -> None:
    click.echo(
        "{tools:,} tools of {catalog_tokens:,} tokens, by the tokenizer {tokenizer}; "
        "{turns:,} turns in {conversations:,} conversations.\n"
        "Prices: ${input_price:g} in and ${output_price:g} out for a million tokens. "
        "Cache ({provider}): write {cache_write:g}x, read {cache_read:g}x, "
        "from {cache_minimum:,} tokens, kept {cache_lifetime:g} s, {start} at the start.\n"
        "Tokens: system prompt {system_tokens:,}, reply {reply_tokens:,}, call {call_tokens:,}, "
        "result {result_tokens:,}. Turns are {pause:g} s apart. "
        "The model's side is scripted.\n".format(
            **facts, **asdict(assumed), start="cold" if assumed.cold else "warm"
        )
    )
    print_table(
        ["strategy", "tool tokens/turn", "saved", "steps/turn", "missed", "cost/conv.", "saved"],
        (
            [
                outcome.strategy,
                f"{outcome.definition_tokens:,.0f}",
                f"{outcome.token_saving:.1%}",
                f"{outcome.steps:.2f}",
                f"{outcome.missed:.1%}",
                f"${outcome.cost:.3f}",
                f"{outcome.cost_saving:.1%}",
            ]
            for outcome in outcomes
        ),
    )
    click.echo(f"\n{text_chart(outcomes)}\n\n{verdict(outcomes)}")
