"""A person at a terminal as the worker: shown a start, asked how the rollout went."""

from collections.abc import Sequence

import click

from evis.models.workers import Lease, Report
from evis.terminal import printable
from evis_workers.errors import Stopped

# Heartbeats go on while the operator works. This covers a laptop that sleeps or leaves the Wi-Fi.
LEASE_SECONDS = 3600.0

_QUESTION = (
    "[s]uccess, [f]ailure, [i]nfeasible (cannot park there), [e]rror (run it again),\n"
    "[u]nrelated error (before the robot moved), [q]uit"
)
_ANSWERS = ("success", "failure", "infeasible", "error", "unrelated", "quit")


def ask_operator(lease: Lease) -> Report:
    try:
        _show(lease)
        while True:
            report = _ask(lease.stages)
            if click.confirm(f"Record {_summary(report, lease.stages)}?", default=True):
                click.echo("Waiting for the next rollout.")
                report.provenance.policy = lease.policy  # The person was told to run it.
                return report
    except click.Abort:
        raise Stopped from None


def _show(lease: Lease) -> None:
    click.secho(f"\n{lease.task} in {lease.context} ({lease.purpose})", bold=True)
    click.echo("Reset the scene, then start the robot from:")
    width = max(len(axis.name) for axis in lease.space)
    for axis in lease.space:
        value = lease.configuration[axis.name]
        click.echo(f"  {axis.name:<{width}}  {value:+.4g} {printable(axis.unit)}".rstrip())
    if goal := lease.map_pose:
        click.echo(
            f"In the map, that is x {goal.x:.3f} m, y {goal.y:.3f} m, yaw {goal.yaw:.3f} rad."
        )
    click.echo(f"Run {printable(lease.policy)}: {', then '.join(lease.stages)}.")


def _ask(stages: Sequence[str]) -> Report:
    outcome = click.prompt(_QUESTION, value_proc=_answer)
    if outcome == "quit":
        raise Stopped
    if outcome in {"error", "unrelated"}:
        message = printable(click.prompt("What broke?"))[:1000]
        return Report(outcome="error", message=message, unrelated=outcome == "unrelated")
    completed = len(stages) if outcome == "success" else 0
    if outcome == "failure" and len(stages) > 1:
        listed = ", ".join(f"{number} {stage}" for number, stage in enumerate(stages, 1))
        failed = click.prompt(
            f"Which stage failed ({listed})?", type=click.IntRange(1, len(stages))
        )
        completed = failed - 1
    return Report(outcome=outcome, stages_completed=completed)


def _answer(typed: str) -> str:
    start = typed.strip().lower()
    for answer in _ANSWERS:
        if start and answer.startswith(start):
            return answer
    raise click.UsageError(f"{typed!r} is not one of {', '.join(_ANSWERS)}.")


def _summary(report: Report, stages: Sequence[str]) -> str:
    if report.outcome == "failure":
        return f"failure in {stages[report.stages_completed or 0]}"
    return "unrelated error" if report.unrelated else report.outcome
