"""Contexts for a task's kitchens, with seeds at which a shipped skill can reach its objects."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from evis import Client, ContextSpec, EvisError, TaskSpec, read_task
from evis_workers.errors import SetupError
from evis_workers.robocasa.features import measure, motion_for
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.setup import Attributes

SEEDS_TRIED = 50


def survey(runner: RoboCasaRunner, task: TaskSpec, attributes: Mapping[str, Any]) -> ContextSpec:
    """A context with its seed and assets pinned, and its features.

    Without a seed, the first is taken at which the objects of a shipped skill lie within reach.
    """
    # One seed puts the objects in much the same place in every layout, so each gets its own.
    first = SEEDS_TRIED * Attributes.parse(attributes, "the context's attributes").layout
    seeds = range(first, first + SEEDS_TRIED)
    for seed in [attributes["seed"]] if "seed" in attributes else seeds:
        scene = runner.scene(task.setup, {**attributes, "seed": seed})
        motion = motion_for(scene)
        if "seed" in attributes or motion is None or motion.is_possible():
            pinned = {**attributes, "seed": seed, "assets": scene.assets}
            return ContextSpec(attributes=pinned, features=measure(scene))
    raise SetupError(f"None of {SEEDS_TRIED} seeds puts the objects within reach in {attributes}.")


@click.command()
@click.argument("task_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("layouts", nargs=-1, required=True, type=click.IntRange(1, 60))
@click.option("--prefix", default="kitchen", help="Contexts are named PREFIX-LAYOUT.")
@click.option("--assets", type=click.Choice(["real", "stand-in"]), help="[default: as installed]")
def main(task_file: Path, layouts: tuple[int, ...], prefix: str, assets: str | None) -> None:
    """Store a context in the service for each of LAYOUTS."""
    try:
        task, runner = read_task(task_file), RoboCasaRunner()
        with Client() as client:
            for layout in layouts:
                context = survey(runner, task, {"layout": layout, "assets": assets})
                stored = client.put_context(f"{prefix}-{layout:02}", context)
                click.echo(f"{stored.name}\t{stored.attributes}\t{stored.features}")
    except EvisError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
