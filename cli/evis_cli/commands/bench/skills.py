"""evis bench skills."""

from typing import Any

import click

from evis_benchmarks.skills.environments import NAMES
from evis_cli import options
from evis_cli.commands.bench import show
from evis_cli.skill_options import explained

METHODS = ("bc", "gt_bc", "deterministic_only", "padding_only", "tasc", "tasc_plus")
PARTS = ("success", "timing")


@click.command()
@click.option(
    "--environment",
    "environments",
    type=click.Choice(NAMES),
    multiple=True,
    default=NAMES,
    help="Only these environments.",
)
@click.option(
    "--method",
    "methods",
    type=click.Choice(METHODS),
    multiple=True,
    help="Only these.  [default: all, with the two ablations on fetch and multifetch only]",
)
@click.option(
    "--part",
    "parts",
    type=click.Choice(PARTS),
    multiple=True,
    default=PARTS,
    help="Success rates, or parallel against sequential training.",
)
@click.option("--seeds", type=click.IntRange(1, 100), default=3, help="Trainings of each method.")
@click.option("--episodes", type=click.IntRange(1), default=100, help="For each training.")
@click.option(
    "--demonstrations", type=click.IntRange(1, 10_000), default=200, help="For each training."
)
@click.option("--steps", type=click.IntRange(1), default=5000, help="For each sub-task.")
@click.option("--jobs", type=click.IntRange(1), help="Processes.  [default: one for each core]")
@options.as_json
@explained()
def skills(
    environments: tuple[str, ...],
    methods: tuple[str, ...],
    parts: tuple[str, ...],
    seeds: int,
    episodes: int,
    demonstrations: int,
    steps: int,
    jobs: int | None,
    as_json: bool,
) -> None:
    """TASC against flat BC and GT-BC on Fetch and Franka Kitchen, from scripted experts."""
    from evis_benchmarks.skills.experiment import Plan, run
    from evis_benchmarks.skills.timing import time_training

    report: dict[str, Any] = {"figures": {}, "results": {}}
    if "success" in parts:
        names, chosen = tuple(dict.fromkeys(environments)), tuple(dict.fromkeys(methods))
        report = run(Plan(names, chosen, seeds, episodes, demonstrations, steps), jobs)
    if "timing" in parts:
        report["figures"] |= time_training(demonstrations, steps)
    notes = {
        name: "95% interval {:.2f} to {:.2f}, by seed ".format(*result["interval"])
        + " ".join(f"{rate:.2f}" for rate in result["by_seed"])
        for name, result in report["results"].items()
    }
    show(report, as_json, notes)
