"""evis bench imports."""

import json
from functools import partial

import click

from evis_cli import options


@click.command()
@click.option("--rows", default=1_000_000, type=click.IntRange(1))
@click.option("--format", "form", default="csv", type=click.Choice(["csv", "jsonl", "parquet"]))
@options.databases
@options.as_json
def imports(rows: int, form: str, databases: tuple[str, ...], as_json: bool) -> None:
    """Time a large import, the same again, its export and its undoing."""
    from evis_benchmarks.imports.timing import measure

    figures = measure(rows, form, databases, partial(click.echo, err=as_json))
    if as_json:
        click.echo(json.dumps({"rows": rows, "format": form, "figures": figures}))
