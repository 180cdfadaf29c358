import click

from toolscout.catalog import Catalog
from toolscout.cli.options import catalog_options, filter_options, json_option, store_option
from toolscout.cli.output import one_line, print_json, print_table
from toolscout.formats.definitions import write_tool


@click.command("list")
@catalog_options
@filter_options
@store_option
@json_option
def command(
    catalog: Catalog,
    category: set[str] | None,
    server: set[str] | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Show the tools of a catalog."""
    tools = [t for t in catalog if _passes(t.category, category) and _passes(t.server, server)]
    if as_json:
        print_json({"tools": [write_tool(tool) for tool in tools]})
        return
    labels = [name for name in ("server", "category") if any(getattr(t, name) for t in tools)]
    print_table(
        ["tool", *labels, "description"],
        (
            [t.name, *(getattr(t, name) or "" for name in labels), one_line(t.description, 80)]
            for t in tools
        ),
    )


def _passes(label: str | None, wanted: set[str] | None) -> bool:
    return wanted is None or (label or "").casefold() in wanted
