"""evis bench dashboard."""

import json
from functools import partial

import click

from evis_cli import options


@click.command()
@click.option(
    "--searches", type=click.IntRange(1, 1_000_000), default=125_000, help="Of 8 rollouts."
)
@options.databases
@options.as_json
def dashboard(searches: int, databases: tuple[str, ...], as_json: bool) -> None:
    """Time the dashboard's queries after a made-up year of searches."""
    from evis_benchmarks.dashboard import timing

    times = timing.run(databases, searches, partial(click.echo, err=True))
    if as_json:
        figures = {f"slowest_ms.{kind}": max(each.values()) for kind, each in times.items()}
        click.echo(json.dumps({"figures": figures, "searches": searches, "milliseconds": times}))
        return
    for kind, each in times.items():
        for query, milliseconds in each.items():
            click.echo(f"{kind:9}{milliseconds:6.0f} ms  /v1/{query}")
