import click

from toolscout.catalog import Catalog, Json
from toolscout.cli.options import (
    Backend,
    backend_options,
    catalog_options,
    filter_options,
    json_option,
    ranking_option,
    text,
    threshold_option,
)
from toolscout.cli.output import note, one_line, print_json, print_table
from toolscout.search.hits import Hit
from toolscout.search.texts import MAX_TEXT_CHARACTERS


@click.command("search")
@click.argument("query", type=text)
@catalog_options
@filter_options
@click.option("-k", type=click.IntRange(min=1), default=5, show_default=True, help="How many.")
@click.option("--select", is_flag=True, help="Only as many as the request needs, at most k.")
@threshold_option
@click.option("--explain", is_flag=True, help="Show what each signal gave.")
@ranking_option
@backend_options
@json_option
def command(
    query: str,
    catalog: Catalog,
    category: set[str] | None,
    server: set[str] | None,
    k: int,
    select: bool,
    threshold: float,
    explain: bool,
    ranking: str,
    backend: Backend,
    as_json: bool,
) -> None:
    """Find the tools for a request.

    \b
    toolscout search "is it going to rain?" --tools tools.json
    """
    if not query.strip():
        raise click.BadParameter("it is empty; say what the tool should do.", param_hint="QUERY")
    if len(query) > MAX_TEXT_CHARACTERS:
        note(f"warning: only the query's first {MAX_TEXT_CHARACTERS} characters are read")
    with backend.index(catalog, ranking, threshold=threshold) as index:
        if select:
            hits = index.select(query, limit=k, category=category, server=server)
        else:
            hits = index.search(query, k, category=category, server=server)
    if as_json:
        print_json({"query": query, "hits": [_as_json(hit, explain) for hit in hits]})
    elif hits:
        _print_hits(hits, explain)
    else:
        click.echo("No tool fits.")


def _as_json(hit: Hit, explain: bool) -> Json:
    return {
        "name": hit.tool.name,
        "score": hit.score,
        **({} if hit.confidence is None else {"confidence": hit.confidence}),
        "description": hit.tool.description,
        **({"signals": dict(hit.signals)} if explain else {}),
    }


def _print_hits(hits: list[Hit], explain: bool) -> None:
    figures = [
        {
            "score": hit.score,
            **({} if hit.confidence is None else {"confidence": hit.confidence}),
            **(hit.signals if explain else {}),
        }
        for hit in hits
    ]
    columns = list(dict.fromkeys(name for row in figures for name in row))
    print_table(
        ["tool", *columns, "description"],
        (
            [
                hit.tool.name,
                *(f"{row[name]:.3f}" if name in row else "-" for name in columns),
                one_line(hit.tool.description, 70),
            ]
            for hit, row in zip(hits, figures, strict=True)
        ),
    )
