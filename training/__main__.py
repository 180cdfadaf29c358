"""Retrains the adapter that ships with toolscout."""

import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import click
from safetensors.torch import save_file

from toolscout.embedders.cache import ADAPTER, DEFAULT_MODEL
from training.corpus import PUBLIC_SETS, UNSEEN_SETS
from training.fit import average, fit

RUNS = 3
# Part of the way from the base model is better on unseen catalogs than all the way.
SCALE = 0.8


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="../shared/data/sets",
    help="The public sets, one folder each.",
)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=ADAPTER)
@click.option("--seed", default=0, help="The first run's seed; the others count up from it.")
@click.option("--steps", type=click.IntRange(min=1), default=200, help="Steps in each run.")
@click.option("--jobs", type=click.IntRange(min=1), default=2, help="Runs at once, a core each.")
def main(data: Path, output: Path, seed: int, steps: int, jobs: int) -> None:
    needed = (*PUBLIC_SETS, *UNSEEN_SETS)
    if missing := [name for name in needed if not (data / name / "tools.json").is_file()]:
        raise click.BadParameter(f"{data} lacks {', '.join(missing)}", param_hint="--data")
    output.parent.mkdir(parents=True, exist_ok=True)
    show_progress = partial(logging.basicConfig, level=logging.INFO, format="%(message)s")
    with ProcessPoolExecutor(jobs, get_context("spawn"), show_progress) as pool:
        runs = list(pool.map(partial(fit, data, steps=steps), range(seed, seed + RUNS)))
    tensors = {key: tensor.half() for key, tensor in average(runs, scale=SCALE).items()}
    save_file(tensors, output, metadata={"format": "1", "base_model": DEFAULT_MODEL})
    click.echo(f"Wrote {output}")


if __name__ == "__main__":
    main()
