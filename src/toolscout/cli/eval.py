from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from toolscout.catalog import Catalog, Json
from toolscout.cli.eval_llm import print_comparison
from toolscout.cli.eval_report import print_report
from toolscout.cli.llm_options import llm_options
from toolscout.cli.options import (
    Backend,
    backend_options,
    catalog_options,
    json_option,
    threshold_option,
)
from toolscout.cli.output import note, print_json
from toolscout.errors import InputError
from toolscout.quality.evaluate import run, summarize, worst_misses
from toolscout.quality.tradeoff import figures, tradeoff
from toolscout.search.index import RANKINGS
from toolscout.sources.requests import Request, check_tools_exist, read_conversations

if TYPE_CHECKING:
    from toolscout.quality.chat import Chat

BELOW_TARGET = 1


@click.command("eval")
@catalog_options
@click.option(
    "--queries", required=True, metavar="FILE", help="Labelled requests or conversations."
)
@click.option(
    "--ranking",
    type=click.Choice([*RANKINGS, "all"]),
    default="hybrid",
    show_default=True,
    help="One ranking, or all side by side.",
)
@click.option("--select", is_flag=True, help="Measure select too, and fit its threshold.")
@threshold_option
@click.option("--learned", is_flag=True, help="Use what the store has learned from use.")
@click.option(
    "--misses",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    help="How many of the worst misses to show.",
)
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 1),
    metavar="RECALL",
    help="Exit 1 if recall@5 is lower; with all rankings, that of hybrid.",
)
@llm_options
@backend_options
@json_option
def command(
    catalog: Catalog,
    queries: str,
    ranking: str,
    select: bool,
    threshold: float,
    learned: bool,
    misses: int,
    fail_under: float | None,
    chat: "Chat | None",
    backend: Backend,
    as_json: bool,
) -> None:
    """Measure how well search finds the tools of labelled requests.

    \b
    toolscout eval --tools tools.json --queries queries.jsonl --ranking all
    """
    from tqdm import tqdm

    conversations = read_conversations(queries)
    requests = [request for turns in conversations for request in turns]
    _check(requests, catalog, queries)
    results: Json = {}
    for name in RANKINGS if ranking == "all" else [ranking]:
        with backend.index(catalog, name, use_learned=learned) as index:
            running = run(index, conversations, select=select)
            outcomes = list(tqdm(running, name, len(requests), leave=False, delay=1, disable=None))
        results[name] = {**summarize(outcomes), "misses": worst_misses(outcomes, misses)}
        if select and name == "components":
            results[name]["select"] = {"current": {"threshold": None, **figures(outcomes)}}
        elif select:
            results[name]["select"] = tradeoff(outcomes, threshold)
    report: Json = {"tools": len(catalog), "requests": len(requests), "rankings": results}
    if chat:
        from toolscout.quality.llm_eval import compare

        with backend.index(catalog, next(iter(results)), use_learned=learned) as index:
            report["llm"] = {"model": chat.model, "strategies": compare(index, chat, conversations)}
    (print_json if as_json else print_report)(report)
    if chat and not as_json:
        print_comparison(report["llm"])
    reached = next(iter(results.values()))["all"]["recall@5"]
    if fail_under is not None and reached < fail_under:
        note(f"recall@5 is {reached:.4f}, under {fail_under}")
        raise click.exceptions.Exit(BELOW_TARGET)


def _check(requests: Sequence[Request], catalog: Catalog, path: str) -> None:
    check_tools_exist(requests, catalog)
    if not any(request.tools for request in requests):
        raise InputError(f'{path}: no request names a tool; list the right ones under "tools"')
    examples = {example for tool in catalog for example in tool.examples}
    if seen := sum(request.query in examples for request in requests):
        note(f"warning: {seen} of {len(requests)} requests are examples too; scores flatter")
