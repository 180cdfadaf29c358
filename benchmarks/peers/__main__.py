"""The command: measure the chosen cells, then rebuild the report from all that are saved."""

from pathlib import Path

import click

from benchmarks.peers import report
from benchmarks.peers.cells import Cells
from benchmarks.peers.data import RECALL_SETS, SIZES
from benchmarks.peers.engines import ENCODING, ENGINES, SEARCHERS
from benchmarks.peers.footprint import footprint
from benchmarks.peers.runner import Runner, fetch_models
from benchmarks.peers.worker import START_SIZE

_FOLDER = click.Path(file_okay=False, path_type=Path)
_PAGE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _sizes(context: click.Context, option: click.Parameter, text: str) -> list[int]:
    choice = click.Choice([str(size) for size in SIZES])
    return sorted({int(choice.convert(size.strip(), option, context)) for size in text.split(",")})


@click.command(context_settings={"show_default": True})
@click.option("--only", multiple=True, type=click.Choice(ENGINES), help="An engine; repeatable.")
@click.option("--sizes", default=",".join(map(str, SIZES)), callback=_sizes, help="For speed.")
@click.option(
    "--part",
    type=click.Choice(["speed", "recall", "report"]),
    help="Run one part; `report` measures nothing.",
)
@click.option(
    "--limit", default=600.0, help="Leave out a peer's cell projected past these seconds."
)
@click.option("--queries", type=click.IntRange(min=2), help="Use so few requests, for a trial.")
@click.option("--sets", default="../shared/data/sets", type=_FOLDER, help="The public data sets.")
@click.option("--results", default=".bench", type=_FOLDER, help="Where cells are saved.")
@click.option("--page", default="docs/benchmarks.md", type=_PAGE, help="The page to rewrite.")
def main(
    only: tuple[str, ...],
    sizes: list[int],
    part: str | None,
    limit: float,
    queries: int | None,
    sets: Path,
    results: Path,
    page: Path,
) -> None:
    """Compare toolscout with its peers, and rewrite the figures in the docs."""
    cells = Cells(results)
    runner = Runner(cells, sets, limit, queries)
    engines = [ENGINES[name] for name in only or ENGINES]
    if part != "report":
        if missing := [name for name in RECALL_SETS if not (sets / name).is_dir()]:
            raise click.UsageError(f"{sets} lacks {', '.join(missing)}; give --sets their folder")
        fetch_models(engines)
    if part in (None, "speed"):
        for engine in engines:
            cells.put(engine, "install", footprint(engine))
        # Size by size, so that the figures in a ratio are taken close together.
        for size in sizes:
            for engine in engines:
                if engine is not ENCODING or size == START_SIZE:
                    runner.speed(engine, size)
    if part in (None, "recall"):
        for name in RECALL_SETS:
            for engine in engines:
                if engine in SEARCHERS:
                    runner.recall(engine, name)
    report.rewrite(page, cells)
    click.echo(report.targets_table(cells))
    places = (*SIZES, *RECALL_SETS)
    if any("failed" in cells.get(engine, place) for engine in engines for place in places):
        raise click.ClickException("some cells failed; they are marked in the report")


if __name__ == "__main__":
    main()
