"""A search in words, for a person at a terminal."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import click

from evis.models.searches import Evidence, Search, SearchSummary, Trial
from evis.models.tasks import Task
from evis.terminal import printable
from evis_cli.tables import table

ACCEPTED, BROKEN, ABSTAINED = 0, 1, 3

_COLOURS = {"success": "green", "failure": "red", "infeasible": "yellow"}


def exit_code(searches: Iterable[Search]) -> int:
    statuses = {search.status for search in searches}
    if statuses - {"accepted", "abstained"}:
        return BROKEN
    return ABSTAINED if "abstained" in statuses else ACCEPTED


def pose(task: Task, configuration: Mapping[str, float], digits: str = "+.3f") -> str:
    return "  ".join(
        f"{axis.name} {configuration[axis.name]:{digits}} {axis.unit}".rstrip()
        for axis in task.space
    )


def _line(task: Task, trial: Trial, left: int) -> str:
    outcome = click.style(f"{trial.outcome:<10}", fg=_COLOURS[str(trial.outcome)])
    line = f"{trial.purpose:<13}  {pose(task, trial.configuration)}  {outcome}  {left:>3} left"
    if trial.outcome == "failure" and len(task.stages) > 1 and trial.stages_completed is not None:
        line += f"  in {task.stages[trial.stages_completed]}"
    return line


def queries(task: Task, updates: Iterable[Search]) -> Iterator[str]:
    """A line for each finished trial of one search, in the order issued."""
    shown = spent = 0
    for search in updates:
        for trial in search.trials[shown:]:
            if trial.state in {"queued", "leased"} and not search.settled:
                break
            shown += 1
            if trial.outcome is not None:
                spent += not trial.is_free and trial.purpose != "confirmation"
                yield _line(task, trial, search.budget - spent)


def percent_down(rate: float) -> str:
    """A lower bound must never be rounded up."""
    return f"{math.floor(round(1000 * rate, 6)) / 10:g}%"


def standing(evidence: Evidence) -> str:
    kind = "certified" if evidence.certified else "screened"
    return f"{kind}, at least {percent_down(evidence.lower_bound)}"


def tally(evidence: Evidence, noun: str = "") -> str:
    errors = f" and {evidence.errors} error{'s' * (evidence.errors > 1)}" if evidence.errors else ""
    return f"{evidence.successes} of {evidence.trials}{noun}{errors}"


def evidence_of(evidence: Evidence) -> str:
    if not evidence.trials:
        return "none: qualification was off, so robots are not given this pose"
    return (
        f"{tally(evidence, ' fresh trials')}; {standing(evidence)} success "
        f"at {evidence.confidence * 100:g}% confidence"
    )


def labelled(heading: str, lines: Mapping[str, str]) -> str:
    rest = (f"  {label:<10}  {text}" for label, text in lines.items())
    return "\n".join([click.style(heading, bold=True), *rest])


def result(task: Task, search: Search) -> str:
    """The answer with its evidence and cost, or why there is none."""
    lines = {}
    if search.configuration is not None and (evidence := search.evidence) is not None:
        lines["Start"] = pose(task, search.configuration, "g")
        lines["Evidence"] = evidence_of(evidence)
        if (chance := evidence.chance_reliable) is not None:
            lines["Reliable"] = f"a {math.floor(100 * chance)}% chance, with the task's history"
    if search.learned_from:
        weighed = (f"{each.task} at weight {each.weight:.2f}" for each in search.learned_from)
        lines["Guided by"] = ", ".join(weighed)
    if search.answer_state not in {None, "current"}:
        lines["Now"] = f"{search.answer_state}: see `evis answers show`"
    if search.confirmation.trials:
        lines["Confirmed"] = f"{search.confirmation.successes} of {search.confirmation.trials}"
    if search.reason:
        lines["Reason"] = printable(search.reason)
    if search.unqualified_best_guess and any(t.outcome == "success" for t in search.trials):
        lines["Best guess"] = f"{pose(task, search.unqualified_best_guess, 'g')} (not qualified)"
    if search.status == "paused":
        lines["Next"] = f"mend the worker, then run `evis resume {search.id}`"
    cost = search.cost
    lines["Cost"] = (
        f"{search.queries} of {search.budget} queries ({cost.discovery} discovery, "
        f"{cost.qualification} qualification), {cost.seconds:.1f} s of rollouts"
        + (f", {cost.infeasible} infeasible at no query" if cost.infeasible else "")
        + (f", {cost.lost} lost" if cost.lost else "")
    )
    return labelled(f"{search.context}: {search.status} (search {search.id})", lines)


def totals(searches: Sequence[SearchSummary]) -> str:
    statuses = Counter(search.status for search in searches).most_common()
    return (
        f"{len(searches):,} searches: {', '.join(f'{n:,} {status}' for status, n in statuses)}, in "
        f"{sum(search.queries for search in searches):,} queries and "
        f"{sum(search.cost.seconds for search in searches):,.1f} s of rollouts."
    )


def listing(searches: Sequence[SearchSummary]) -> str:
    rows = [
        {
            "search": search.id,
            "task": search.task,
            "context": search.context,
            "status": search.status,
            "queries": f"{search.queries} of {search.budget}",
            "started": f"{search.created_at.astimezone():%Y-%m-%d %H:%M}",
        }
        for search in searches
    ]
    return table(rows, "task", "context", "status")
