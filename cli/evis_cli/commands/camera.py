"""evis skills camera."""

import ctypes
import json
import platform
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evis_cli import options
from evis_cli.skill_options import (
    INPUT,
    OUTPUT,
    camera_policy,
    check_output,
    explained,
    force_option,
)

if TYPE_CHECKING:
    from evis_skills.camera.policy import CameraPolicy

TASKS = ("open-drawer", "close-drawer", "counter-to-drawer", "drawer-utensil-sort")


def _keep_freed_memory() -> None:
    """glibc would hand each step's buffers back to the kernel, which takes a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, value in {trim_threshold: 2**30, mmap_max: 0, arena_max: 1}.items():
            ctypes.CDLL(None).mallopt(option, value)


def _kitchens(default: int, episodes: int) -> Callable[[options.Command], options.Command]:
    return options.all_of(
        click.option(
            "-t",
            "--task",
            "tasks",
            type=click.Choice(TASKS),
            multiple=True,
            default=TASKS,
            help="Only these tasks.",
        ),
        click.option(
            "--kitchens",
            type=click.IntRange(1, 10**5),
            default=default,
            help="Kitchens for each task.",
        ),
        click.option(
            "--episodes",
            type=click.IntRange(1, 50),
            default=episodes,
            help="Episodes in each kitchen.",
        ),
        click.option("--seed", type=click.IntRange(0), default=0, help="Fixes its random choices."),
        click.option(
            "--workers", type=click.IntRange(1, 256), help="Processes.  [default: all cores]"
        ),
    )


@click.group()
def camera() -> None:
    """A small policy that reads cameras and an instruction, for stand-in kitchens.

    A POLICY is a file, or one of the shipped versions: v1 or v2.
    """


@camera.command()
@click.argument("output", type=OUTPUT)
@_kitchens(40, 6)
@click.option("--policy", callback=camera_policy, help="Let it drive, and record the corrections.")
@force_option
@explained()
def record(
    output: Path,
    tasks: tuple[str, ...],
    kitchens: int,
    episodes: int,
    seed: int,
    workers: int | None,
    policy: "CameraPolicy | None",
    force: bool,
) -> None:
    """Record scripted teachers into OUTPUT, a .npy file. Give each file another --seed."""
    from tqdm import tqdm

    from evis_skills.camera import demonstrations
    from evis_workers.camera import lessons

    check_output(output, force)
    job = partial(lessons.record, episodes=episodes, pupil=policy)
    batches = lessons.in_kitchens(job, tasks * kitchens, lessons.TAUGHT, seed, workers)
    shown = tqdm(batches, "recording", len(tasks) * kitchens, unit="kitchen", disable=None)
    click.echo(f"Wrote {demonstrations.write(shown, output):,} observations to {output}")


@camera.command()
@click.argument("files", type=INPUT, nargs=-1, required=True)
@click.option(
    "-o", "--output", type=OUTPUT, default="camera.policy", help="Where the policy is saved."
)
@click.option(
    "--from", "start", callback=camera_policy, metavar="POLICY", help="Go on from its weights."
)
@click.option("--steps", type=click.IntRange(1, 10**7), default=10_000, help="Gradient steps.")
@click.option(
    "--batch-size", type=click.IntRange(1, 1024), default=32, help="Observations in a step."
)
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.002,
    help="The optimiser's peak rate.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Fixes its random choices.")
@force_option
@explained()
def train(
    files: tuple[Path, ...],
    output: Path,
    start: "CameraPolicy | None",
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    force: bool,
) -> None:
    """Train one set of weights on all the recorded FILES."""
    # It must come before any library starts a thread.
    _keep_freed_memory()
    from tqdm import tqdm

    from evis_skills.camera import demonstrations, training

    check_output(output, force)
    tables = [demonstrations.read(file) for file in files]
    with tqdm(total=steps, desc="training", unit="step", disable=None) as bar:
        policy = training.train(tables, steps, batch_size, learning_rate, seed, start, bar.update)
    policy.save(output)
    click.echo(f"Wrote {policy.identity} to {output}")


@camera.command()
@click.argument("policy", callback=camera_policy)
@_kitchens(16, 4)
@click.option("--blank", is_flag=True, help="Give it black pictures.")
@click.option("--instruction", help="For the last stage. It may have {side} or {other_side}.")
@options.as_json
@explained()
def evaluate(
    policy: "CameraPolicy",
    tasks: tuple[str, ...],
    kitchens: int,
    episodes: int,
    seed: int,
    workers: int | None,
    blank: bool,
    instruction: str | None,
    as_json: bool,
) -> None:
    """Run POLICY in unseen layouts and styles, from starts at which the teacher succeeds."""
    from tqdm import tqdm

    from evis_workers.camera import lessons

    job = partial(
        lessons.evaluate, episodes=episodes, pupil=policy, is_blind=blank, instruction=instruction
    )
    order, by_task = tasks * kitchens, defaultdict(list)
    results = lessons.in_kitchens(job, order, lessons.UNSEEN, seed, workers)
    for task, outcomes in zip(tqdm(order, unit="kitchen", disable=None), results, strict=True):
        by_task[task].append(outcomes)
    rates = {task: lessons.success_rate(outcomes) for task, outcomes in by_task.items()}
    if as_json:
        tasks_json = {task: rate._asdict() for task, rate in rates.items()}
        click.echo(json.dumps({"policy": policy.identity, "tasks": tasks_json}))
        return
    for task, (successes, tried, (low, high)) in rates.items():
        click.echo(f"{task}: {successes} of {tried} (95% interval {low:.2f} to {high:.2f})")


@camera.command()
@click.argument("policy", callback=camera_policy, default="v2")
@click.option("--host", default="127.0.0.1", help="The protocol has no authentication.")
@click.option("--port", type=click.IntRange(0, 65535), default=8001, help="0 takes any free port.")
@explained()
def serve(policy: "CameraPolicy", host: str, port: int) -> None:
    """Serve POLICY over openpi's protocol, for `evis worker --policy`."""
    from threadpoolctl import threadpool_limits

    from evis_workers.camera.server import listen

    with listen(policy, host, port) as server, threadpool_limits(1), suppress(KeyboardInterrupt):
        click.echo(f"Serving {policy.identity} at ws://{host}:{server.socket.getsockname()[1]}")
        server.serve_forever()
