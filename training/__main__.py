"""Retrains the adapter that ships with toolscout."""

from pathlib import Path

import click
from safetensors.torch import save

from toolscout.embedders.cache import ADAPTER, DEFAULT_MODEL
from training.corpus import PUBLIC_SETS, UNSEEN_SETS
from training.fit import fit


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="../shared/data/sets",
    help="The public sets, one folder each.",
)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default=ADAPTER,
    show_default="the package's adapter",
)
@click.option("--seed", default=0)
@click.option("--steps", type=click.IntRange(min=1), default=400)
def main(data: Path, output: Path, seed: int, steps: int) -> None:
    needed = (*PUBLIC_SETS, *UNSEEN_SETS)
    if missing := [name for name in needed if not (data / name / "tools.json").is_file()]:
        raise click.BadParameter(f"{data} lacks {', '.join(missing)}", param_hint="--data")
    output.parent.mkdir(parents=True, exist_ok=True)
    tensors = {key: tensor.half() for key, tensor in fit(data, seed=seed, steps=steps).items()}
    output.write_bytes(save(tensors, metadata={"format": "1", "base_model": DEFAULT_MODEL}))
    click.echo(f"Wrote {output}")


if __name__ == "__main__":
    main()
