"""evis bench service and evis bench faults."""

import json
from functools import partial
from typing import Any

import click

from evis_cli import options

_PARTS = ("cycles", "idle", "large")


def _show(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result))
        return
    for name, value in result["figures"].items():
        click.echo(f"{name:44}{value:12,.{0 if isinstance(value, int) else 3}f}")


@click.command()
@click.option("--part", "parts", type=click.Choice(_PARTS), multiple=True, default=_PARTS)
@options.databases
@click.option("--cycles", type=click.IntRange(32), default=320, help="For each side in a round.")
@click.option("--rounds", type=click.IntRange(1), default=1, help="Figures are their medians.")
@options.as_json
def service(
    parts: tuple[str, ...], databases: tuple[str, ...], cycles: int, rounds: int, as_json: bool
) -> None:
    """Cycles a second beside Optuna, idle workers, and a million rollouts."""
    from evis_benchmarks.service import suite

    _show(suite.run(parts, databases, cycles, rounds, partial(click.echo, err=True)), as_json)


@click.command()
@click.option("--database", type=click.Choice(options.DATABASES), default="postgres")
@click.option("--workers", type=click.IntRange(1, 500), default=50)
@click.option("--searches", type=click.IntRange(1), default=200)
@click.option("--kills", type=click.IntRange(0), default=9, help="Of services and the database.")
@click.option("--seed", type=int, default=0)
@options.as_json
def faults(database: str, as_json: bool, **size: int) -> None:
    """Kill, drop, repeat and delay, then check that nothing was lost."""
    import tempfile
    from contextlib import nullcontext
    from pathlib import Path

    from evis_benchmarks.service import faults as fault_run
    from evis_benchmarks.service.processes import Postgres

    server = Postgres() if database == "postgres" else nullcontext()
    with server as postgres, tempfile.TemporaryDirectory() as folder:
        counts, broken = fault_run.run(postgres, Path(folder), **size)
    figures = dict(sorted(counts.items())) | {"broken_promises": len(broken)}
    _show({"benchmark": "faults", "figures": figures, "broken": broken}, as_json)
    if broken:
        raise click.ClickException("\n".join(broken))
