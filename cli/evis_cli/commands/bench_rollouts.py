"""evis bench rollouts."""

import json
from functools import partial

import click

TASKS = ("open-drawer", "open-drawer-scripted", "choose-measuring-cup", "drawer-utensil-sort")


@click.command()
@click.option("--only", type=click.Choice(["state", "cameras"]), help="Run one half.")
@click.option("--task", type=click.Choice(TASKS), default=TASKS[0], help="For the state half.")
@click.option("--kitchens", type=click.IntRange(1, 8), default=3, help="For the state half.")
@click.option("--rollouts", "trials", type=click.IntRange(1), default=10, help="In each kitchen.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def rollouts(only: str | None, task: str, kitchens: int, trials: int, as_json: bool) -> None:
    """Rollouts per hour over RoboCasa's stock reset-and-step loop."""
    from evis_benchmarks.rollouts import cameras, state

    progress = partial(click.echo, err=True)
    result = (
        {"figures": {}} if only == "cameras" else state.measure(task, kitchens, trials, progress)
    )
    if only != "state":
        result["figures"] |= cameras.measure(progress=progress)
    if as_json:
        click.echo(json.dumps(result))
        return
    for name, value in result["figures"].items():
        click.echo(f"{name:40}{value:12,.2f}")
