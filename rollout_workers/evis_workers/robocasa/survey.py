"""Contexts for a task's kitchens, with features measured in each scene."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from evis import Client, ContextSpec, EvisError, TaskSpec, read_task
from evis_workers.errors import SetupError
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.setup import Attributes
from evis_workers.robocasa.skills.catalog import MOTIONS
from evis_workers.robocasa.skills.motion import Motion

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

SEEDS_TRIED = 50
# The robot is parked along this line to find the room on each side of the fixture.
ROOM_LINE, ROOM_STOPS = 0.5, np.arange(0, 1.01, 0.05)


def survey(runner: RoboCasaRunner, task: TaskSpec, attributes: Mapping[str, Any]) -> ContextSpec:
    """A context with its seed and assets pinned, and its features.

    Without a seed, the first is taken at which the objects of a shipped skill lie within reach.
    """
    # One seed puts the objects in much the same place in every layout, so each gets its own.
    first = SEEDS_TRIED * Attributes.parse(attributes, "the context's attributes").layout
    seeds = range(first, first + SEEDS_TRIED)
    for seed in [attributes["seed"]] if "seed" in attributes else seeds:
        scene = runner.scene(task.setup, {**attributes, "seed": seed})
        motion = _motion_for(scene)
        if "seed" in attributes or motion is None or motion.is_possible():
            pinned = {**attributes, "seed": seed, "assets": scene.assets}
            return ContextSpec(attributes=pinned, features=measure(scene))
    raise SetupError(f"None of {SEEDS_TRIED} seeds puts the objects within reach in {attributes}.")


def _motion_for(scene: "BaseScene") -> Motion | None:
    environment = scene.kitchen.setup.environment
    return next((kind(scene) for kind in MOTIONS.values() if kind.environment == environment), None)


def measure(scene: "BaseScene") -> dict[str, float]:
    """The fixture's size, the room on each side of it, and where the task's objects lie."""

    def room(side: int) -> float:
        blocked = (x for x in ROOM_STOPS if scene.place(Pose(side * x, ROOM_LINE, 0), 0) is None)
        return float(next(blocked, ROOM_STOPS[-1]))

    features = {
        "fixture_width": scene.fixture.size[0],
        "fixture_depth": scene.fixture.size[1],
        "handle_height": scene.frame.origin[2],
        "room_left": room(-1),
        "room_right": room(1),
    }
    scene.place(scene.own_start, 0)
    motion = _motion_for(scene)
    features |= motion.features() if motion else _objects(scene)
    return {name: round(float(value), 3) + 0.0 for name, value in features.items()}


def _objects(scene: "BaseScene") -> dict[str, float]:
    bodies = [body for name, body in scene.env.obj_body_id.items() if not name.startswith("distr")]
    if not bodies:
        return {}
    across, back, _ = scene.frame.local(scene.robot.data.xpos[bodies].mean(axis=0))
    return {"object_x": across, "object_y": -back}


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
