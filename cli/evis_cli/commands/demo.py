"""evis demo."""

import click

from evis_cli import options

# For each shipped task, the kitchen that is searched unless --layout names another.
DEFAULT_LAYOUTS = {"open-drawer": 4, "choose-measuring-cup": 1, "drawer-utensil-sort": 1}
CAMERA_TASKS = ("open-drawer", "close-drawer", "counter-to-drawer", "drawer-utensil-sort")
CAMERA_LAYOUT = 3


@click.command()
@click.option(
    "--task",
    type=click.Choice([*DEFAULT_LAYOUTS | dict.fromkeys(CAMERA_TASKS)]),
    default="open-drawer",
    help="Which shipped task to run.",
)
@click.option("--camera", is_flag=True, help="Serve the small camera policy, and film it.")
@click.option("--layout", type=click.IntRange(1, 60), help="Which of RoboCasa365's kitchens.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="Draws the drawer and objects.")
@click.option("--replay", is_flag=True, help="Replay recorded rollouts even if RoboCasa is here.")
@click.option("--stay", is_flag=True, help="Keep the dashboard and the worker up until Ctrl-C.")
@options.as_json
def demo(
    task: str,
    camera: bool,
    layout: int | None,
    seed: int | None,
    replay: bool,
    stay: bool,
    as_json: bool,
) -> None:
    """Find a start pose in a kitchen that history has not seen.

    Runs a service, a worker and one search, in a temporary database. The rollouts are live in
    RoboCasa365 if the sim extra is installed, and replayed from recordings if not.
    """
    from evis_cli.demo import run

    if task not in (tasks := CAMERA_TASKS if camera else DEFAULT_LAYOUTS):
        way = "With" if camera else "Without"
        raise click.UsageError(f"{way} --camera, --task is one of: {', '.join(tasks)}.")
    layout = layout or (CAMERA_LAYOUT if camera else DEFAULT_LAYOUTS[task])
    name = f"camera-{task}" if camera else task
    run(name, layout, seed, camera=camera, replay=replay, stay=stay, as_json=as_json)
