"""evis bench record and evis bench default-start."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

import evis
from evis_cli import options
from evis_cli.commands.bench import show
from evis_cli.skill_options import camera_policy, explained

if TYPE_CHECKING:
    from evis_skills.camera.policy import CameraPolicy

_policy = click.option("--policy", callback=camera_policy, default="v2", help="A camera policy.")
_workers = click.option(
    "--workers", type=click.IntRange(1, 256), help="Processes.  [default: all cores]"
)


def _task_for(policy: "CameraPolicy", folder: Path) -> "evis.Task":
    task = evis.read_task(folder / "task.yaml")
    if task.policy != policy.identity:
        raise click.UsageError(f"{task.name} is for {task.policy}, not {policy.identity}.")
    return task


@click.command()
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(file_okay=False, path_type=Path)
)
@_policy
@click.option(
    "-l",
    "--layout",
    "layouts",
    multiple=True,
    type=click.IntRange(1, 60),
    default=tuple(range(1, 17, 2)),
    help="The even ones up to 16 are set aside for final figures.",
)
@click.option("--poses", type=click.IntRange(1, 2048), default=64, help="Starts in each kitchen.")
@_workers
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
        task = _task_for(policy, folder)
        for layout in sorted(set(layouts) - set(recording.layouts_in(folder))):
            places.append(folder)
            jobs.append((task, layout))
    kitchens = on_all_cores(partial(recording.record, policy, poses), jobs, workers)
    for folder, kitchen in zip(tqdm(places, unit="kitchen", disable=None), kitchens, strict=True):
        recording.append(kitchen, folder)
    click.echo(f"Recorded {len(jobs)} kitchens.")


@click.command("default-start")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@_policy
@_workers
@options.as_json
@explained()
def default_start(folder: Path, policy: "CameraPolicy", workers: int | None, as_json: bool) -> None:
    """Search each kitchen of a recording live, and compare the answers with RoboCasa's starts."""
    from evis_benchmarks.camera.default_start import measure

    show(measure(policy, _task_for(policy, folder), folder, workers), as_json)
