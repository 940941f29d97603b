"""evis bench."""

import click

from evis_cli.main import LazyGroup


@click.group(
    cls=LazyGroup,
    members={name: f"bench_{name}:{name}" for name in ("search", "skills", "rollouts", "service")},
)
def bench() -> None:
    """Measure EVIS against its baselines."""
