"""Keeps the running sums that every cost view reads, in the transaction of what they count.

Each event is added once to each view, so a view reads about as many rows as it shows, however
many rollouts, searches, contexts and workers there are.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Executable, delete, text

from evis_storage.database import Record
from evis_storage.schema import cost_sums

IMPORTED = "imported"
OUTCOME_COLUMNS = {"success": "successes", "failure": "failures", "infeasible": "infeasible"}


class History(NamedTuple):
    """Rollouts of one context that ran outside EVIS."""

    context_id: int
    successes: int
    failures: int
    infeasible: int
    seconds: float


def add_rollout(
    connection: Connection,
    search: Record,
    worker: str,
    purpose: str,
    outcome: str,
    seconds: float,
    at: datetime,
) -> None:
    """Count a reported rollout. ``search`` has the status that it had before the report."""
    is_dropped_start = purpose == "discovery" and outcome == "infeasible"
    count = 0 if is_dropped_start else 1
    amounts = {purpose: count, f"{purpose}_seconds": seconds, OUTCOME_COLUMNS[outcome]: 1}
    names = {"day": _day(at), "method": search.method, "worker": worker}
    _add(connection, search, names, amounts)
    # A parallel trial that outlives its search takes back some of that search's saving.
    if search.status in {"accepted", "abstained"} and purpose != "confirmation":
        _add(
            connection, search, _ending_names(search, search.ended_at), {"finished_queries": count}
        )


def add_lost(
    connection: Connection,
    search: Record,
    worker: str,
    seconds: float,
    at: datetime,
    count: int = 1,
) -> None:
    """Count an error or a lost lease. A count of 0 corrects the time of one already counted."""
    names = {"day": _day(at), "method": search.method, "worker": worker}
    _add(connection, search, names, {"lost": count, "lost_seconds": seconds})


def add_ending(
    connection: Connection, search: Record, status: str, queries: int, at: datetime
) -> None:
    """Count a search that has just become "accepted" or "abstained"."""
    amounts = {status: 1, "finished_queries": queries, "finished_budget": search.budget}
    _add(connection, search, _ending_names(search, at), amounts)


def add_history(
    connection: Connection, task_id: int, histories: Iterable[History], sign: int = 1
) -> None:
    """Count imported rollouts, or with a ``sign`` of -1 take them out again."""
    rows = [
        {
            "task_id": task_id,
            "spent": False,
            "context_id": history.context_id,
            "method_name": IMPORTED,
            "imported": sign * (history.successes + history.failures + history.infeasible),
            "imported_seconds": sign * history.seconds,
            "successes": sign * history.successes,
            "failures": sign * history.failures,
            "infeasible": sign * history.infeasible,
        }
        for history in histories
    ]
    if rows:
        columns = ("imported", "imported_seconds", *OUTCOME_COLUMNS.values())
        connection.execute(_upsert(("method",), columns), rows)
    if sign < 0:
        emptied = delete(cost_sums).filter_by(task_id=task_id, spent=False, imported=0)
        connection.execute(emptied)


def _day(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()


def _ending_names(search: Record, ended_at: datetime) -> dict[str, str]:
    # A history band is named by the power of two that the search's history stayed below.
    band = f"{search.method} {search.history_size.bit_length():02}"
    return {"day": _day(ended_at), "method": search.method, "history": band}


def _add(
    connection: Connection,
    search: Record,
    names: Mapping[str, str],
    amounts: Mapping[str, float],
) -> None:
    connection.execute(
        _upsert(tuple(names), tuple(amounts)),
        {
            "task_id": search.task_id,
            "context_id": search.context_id,
            "spent": True,
            **{f"{view}_name": name for view, name in names.items()},
            **amounts,
        },
    )


@cache
def _upsert(views: tuple[str, ...], columns: tuple[str, ...]) -> Executable:
    """One statement that adds to a row of each view, and to the context's."""
    names = {view: f":{view}_name" for view in views}
    names["context"] = "(SELECT name FROM contexts WHERE id = :context_id)"
    summed = [cost_sums.c[column].name for column in columns]
    amounts = ", ".join(f":{column}" for column in summed)
    rows = ", ".join(
        f"('{view}', :task_id, {name}, :spent, {amounts})" for view, name in names.items()
    )
    sums = ", ".join(f"{column} = cost_sums.{column} + excluded.{column}" for column in summed)
    return text(
        f"INSERT INTO cost_sums (axis, task_id, name, spent, {', '.join(summed)}) VALUES {rows} "
        f"ON CONFLICT (axis, task_id, name, spent) DO UPDATE SET {sums}"
    )
