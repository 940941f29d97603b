"""evis bench."""

import json
from collections.abc import Mapping
from typing import Any

import click

from evis_cli.main import LazyGroup
from evis_cli.tables import table


@click.group(
    cls=LazyGroup,
    members={
        "search": "bench.search:search",
        "record": "bench.camera:record",
        "default-start": "bench.camera:default_start",
        "fleet": "bench.fleet:fleet",
        "skills": "bench.skills:skills",
        "rollouts": "bench.speed:rollouts",
        "service": "bench.speed:service",
        "imports": "bench.speed:imports",
        "dashboard": "bench.speed:dashboard",
        "faults": "bench.speed:faults",
    },
)
def bench() -> None:
    """Measure EVIS against its baselines."""


def show(result: dict[str, Any], as_json: bool, notes: Mapping[str, str] | None = None) -> None:
    """Print a benchmark's whole result as JSON, or else its figures with their notes."""
    rows = [
        {"name": name, "value": f"{value:,.{0 if isinstance(value, int) else 3}f}"}
        | {"note": (notes or {}).get(name, "")}
        for name, value in result["figures"].items()
    ]
    click.echo(json.dumps(result) if as_json else table(rows, "note", header=False))
