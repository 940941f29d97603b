"""evis bench."""

import click

from evis_cli.main import LazyGroup


@click.group(
    cls=LazyGroup,
    members={
        "search": "bench_search:search",
        "skills": "bench_skills:skills",
        "rollouts": "bench_rollouts:rollouts",
        "service": "bench_service:service",
        "imports": "bench_imports:imports",
        "dashboard": "bench_dashboard:dashboard",
        "faults": "bench_service:faults",
    },
)
def bench() -> None:
    """Measure EVIS against its baselines."""
