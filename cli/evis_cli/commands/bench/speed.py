"""The benchmarks of speed and of faults: rollouts, service, imports, dashboard and faults."""

from functools import partial

import click

from evis_cli import options
from evis_cli.commands.bench import show

_PARTS = ("cycles", "idle", "large", "production", "heavy")
_TASKS = ("open-drawer", "open-drawer-scripted", "choose-measuring-cup", "drawer-utensil-sort")

_say = partial(click.echo, err=True)


@click.command()
@click.option(
    "--only",
    type=click.Choice(["state", "cameras", "policy"]),
    help="Only this loop.  [default: state and cameras]",
)
@click.option("--task", type=click.Choice(_TASKS), default=_TASKS[0], help="For state.")
@click.option("--kitchens", type=click.IntRange(1, 8), default=3, help="For state and policy.")
@click.option("--rollouts", "trials", type=click.IntRange(1), default=10, help="In each kitchen.")
@options.as_json
def rollouts(only: str | None, task: str, kitchens: int, trials: int, as_json: bool) -> None:
    """Rollouts per hour over RoboCasa's stock reset-and-step loop."""
    from evis_benchmarks.rollouts import cameras, state

    if only == "policy":
        from evis_benchmarks.camera import speed

        show({"figures": speed.measure(kitchens, trials, _say)}, as_json)
        return
    result = {"figures": {}} if only == "cameras" else state.measure(task, kitchens, trials, _say)
    if only != "state":
        result["figures"] |= cameras.measure(progress=_say)
    show(result, as_json)


@click.command()
@click.option("--rows", default=1_000_000, type=click.IntRange(1), help="Rows in the file.")
@click.option(
    "--format",
    "form",
    default="csv",
    type=click.Choice(["csv", "jsonl", "parquet"]),
    help="The file's format.",
)
@options.databases
@options.as_json
def imports(rows: int, form: str, databases: tuple[str, ...], as_json: bool) -> None:
    """Time a large import, the same again, its export and its undoing."""
    from evis_benchmarks.imports import measure

    show({"rows": rows, "format": form, "figures": measure(rows, form, databases, _say)}, as_json)


@click.command()
@click.option("--searches", type=click.IntRange(1, 10**6), default=125_000, help="Of 8 rollouts.")
@options.databases
@options.as_json
def dashboard(searches: int, databases: tuple[str, ...], as_json: bool) -> None:
    """Time the dashboard's queries, in milliseconds, after a made-up year of searches."""
    from evis_benchmarks.dashboard.timing import measure

    times = {kind: measure(kind, searches, _say) for kind in databases}
    figures = {f"slowest_ms.{kind}": max(each.values()) for kind, each in times.items()}
    if not as_json:
        figures |= {f"{kind} /v1/{path}": ms for kind in times for path, ms in times[kind].items()}
    show({"figures": figures, "searches": searches, "milliseconds": times}, as_json)


@click.command()
@click.option(
    "--part",
    "parts",
    type=click.Choice(_PARTS),
    multiple=True,
    default=_PARTS,
    help="Only these measurements.",
)
@options.databases
@click.option("--cycles", type=click.IntRange(32), default=320, help="For each side in a round.")
@click.option("--rounds", type=click.IntRange(1), default=1, help="Figures are their medians.")
@options.as_json
def service(
    parts: tuple[str, ...], databases: tuple[str, ...], cycles: int, rounds: int, as_json: bool
) -> None:
    """Cycles a second beside Optuna, idle workers, and a million rollouts or production runs."""
    from evis_benchmarks.service import suite

    show(suite.run(parts, databases, cycles, rounds, _say), as_json)


@click.command()
@click.option(
    "--database",
    type=click.Choice(options.DATABASES),
    default="postgres",
    help="The kind of database to use.",
)
@click.option(
    "--workers", type=click.IntRange(1, 500), default=50, help="Workers that run at once."
)
@click.option("--searches", type=click.IntRange(1), default=200, help="Searches to run.")
@click.option("--kills", type=click.IntRange(0), default=9, help="Of services and the database.")
@click.option("--seed", type=int, default=0, help="Fixes its random choices.")
@options.as_json
def faults(database: str, as_json: bool, **size: int) -> None:
    """Kill, drop, repeat and delay, then check that nothing was lost."""
    from evis_benchmarks.service.faults import run
    from evis_benchmarks.service.processes import database_server, scratch

    with database_server(database) as postgres, scratch() as folder:
        counts, broken = run(postgres, folder, **size)
    figures = dict(sorted(counts.items())) | {"broken_promises": len(broken)}
    show({"benchmark": "faults", "figures": figures, "broken": broken}, as_json)
    if broken:
        raise click.ClickException("\n".join(broken))
