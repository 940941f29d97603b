"""Answers in words, for a person at a terminal."""

from collections.abc import Sequence
from datetime import UTC, datetime

from evis.models.answers import AnswerRecord, ContextAnswer, Runs
from evis.models.sites import MapPose
from evis.models.tasks import Task
from evis.terminal import printable
from evis_cli.search_text import evidence_of, labelled, pose, standing, tally
from evis_cli.tables import table

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


def _age(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return next((f"{seconds // n:.0f} {unit}" for unit, n in _UNITS if seconds >= n), "new")


def _tally(runs: Runs) -> str:
    return f"{runs.successes:,} of {runs.runs:,}" if runs.runs else "-"


def _goal(goal: MapPose) -> str:
    return f"x {goal.x:.3f} m  y {goal.y:.3f} m  yaw {goal.yaw:.3f} rad"


def _row(task: Task, each: ContextAnswer) -> dict[str, str]:
    answer = each.answer if each.configuration else None
    evidence = answer.evidence if answer else None
    return {
        "context": each.context,
        "state": each.state,
        "pose": pose(task, answer.configuration, "g") if answer else "-",
        "evidence": f"{tally(evidence)}, {standing(evidence)}" if evidence else "-",
        "age": _age(answer.accepted_at) if answer else "-",
        "production": _tally(each.answer.production) if each.answer else "-",
        "why": printable(each.reason or ""),
    }


def overview(task: Task, contexts: Sequence[ContextAnswer]) -> str:
    return table([_row(task, each) for each in contexts], "state", "pose", "evidence", "why")


def life(task: Task, answer: AnswerRecord) -> str:
    lines = {
        "Start": pose(task, answer.configuration, "g"),
        **({"In the map": _goal(answer.map_pose)} if answer.map_pose else {}),
        "Evidence": "until its withdrawal, " * (answer.state == "withdrawn")
        + evidence_of(answer.evidence),
        "Later runs": f"{_tally(answer.later)}, watched against {100 * answer.standard:g}%",
        "Production": _tally(answer.production),
    }
    changes = [
        f"  {change.at.astimezone():%Y-%m-%d %H:%M}  {change.event}. {printable(change.reason)}"
        for change in answer.changes
    ]
    heading = f"{answer.context}: {answer.state} (answer {answer.id}, search {answer.search})"
    return "\n".join([labelled(heading, lines), *changes])
