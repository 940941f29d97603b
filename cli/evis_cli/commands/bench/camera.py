"""evis bench record."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

import evis
from evis_cli.skill_options import camera_policy, explained

if TYPE_CHECKING:
    from evis_skills.camera.policy import CameraPolicy


@click.command()
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(file_okay=False, path_type=Path)
)
@click.option("--policy", callback=camera_policy, default="v2", help="A camera policy.")
@click.option(
    "-l", "--layout", "layouts", multiple=True, type=click.IntRange(1, 60), default=range(1, 17)
)
@click.option("--poses", type=click.IntRange(1, 2048), default=64)
@click.option("--workers", type=click.IntRange(1, 256), help="[default: all cores]")
@explained()
def record(
    folders: tuple[Path, ...],
    policy: "CameraPolicy",
    layouts: tuple[int, ...],
    poses: int,
    workers: int | None,
) -> None:
    """Record the task.yaml in each of FOLDERS, for `evis bench search`.

    Layouts that a folder already has are passed over.
    """
    from tqdm import tqdm

    from evis_benchmarks.camera import recording
    from evis_workers.robocasa.rendering import on_all_cores

    places, jobs = [], []
    for folder in dict.fromkeys(folders):
        task = evis.read_task(folder / "task.yaml")
        if task.policy != policy.identity:
            raise click.UsageError(f"{task.name} is for {task.policy}, not {policy.identity}.")
        for layout in recording.unrecorded(folder, layouts):
            places.append(folder)
            jobs.append((task, layout))
    kitchens = on_all_cores(partial(recording.record, policy, poses), jobs, workers)
    for folder, kitchen in zip(tqdm(places, unit="kitchen", disable=None), kitchens, strict=True):
        recording.append(kitchen, folder)
    click.echo(f"Recorded {len(jobs)} kitchens.")
