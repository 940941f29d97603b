"""Keeps the running sums that every cost view reads, in the transaction of what they count.

Each event is added once to each view, so a view reads about as many rows as it shows, however
many rollouts, searches, contexts and workers there are.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple, Protocol

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Executable,
    ForeignKey,
    Index,
    Table,
    Text,
    delete,
    text,
)

from evis_storage.schema import PURPOSES, _counter, metadata

# Running sums of cost, which evis_storage.cost_sums keeps. `axis` is context, method, worker, day
# or history, and `name` is the place on it. Imported history has rows of its own, which are not `spent`.
cost_sums = Table(
    "cost_sums",
    metadata,
    Column("axis", Text, primary_key=True),
    Column("task_id", ForeignKey("tasks.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("spent", Boolean, primary_key=True),
    *(_counter(kind, BigInteger) for kind in (*PURPOSES, "lost", "imported")),
    *(_counter(f"{kind}_seconds", Double) for kind in (*PURPOSES, "lost", "imported")),
    *(_counter(name, BigInteger) for name in ("successes", "failures", "infeasible")),
    *(_counter(name, BigInteger) for name in ("accepted", "abstained")),
    *(_counter(name, BigInteger) for name in ("finished_queries", "finished_budget")),
    Index("ix_cost_sums_name", "axis", "name", "spent"),
    sqlite_with_rowid=False,
)

IMPORTED = "imported"
OUTCOME_COLUMNS = {"success": "successes", "failure": "failures", "infeasible": "infeasible"}


class SearchRow(Protocol):
    """What the sums need of a search. A row of `searches` will do."""

    @property
    def task_id(self) -> int: ...
    @property
    def context_id(self) -> int: ...
    @property
    def method(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def budget(self) -> int: ...
    @property
    def history_size(self) -> int: ...


class History(NamedTuple):
    """Rollouts of one context that ran outside EVIS."""

    context_id: int
    successes: int
    failures: int
    infeasible: int
    seconds: float


def add_rollout(
    connection: Connection,
    search: SearchRow,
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
    # A parallel trial that outlives its search was spent all the same.
    if search.status in {"accepted", "abstained"} and purpose != "confirmation":
        amounts["finished_queries"] = count
        names["history"] = _history_band(search)
    _add(connection, search, names, amounts)


def add_lost(
    connection: Connection,
    search: SearchRow,
    worker: str,
    seconds: float,
    at: datetime,
    count: int = 1,
) -> None:
    """Count an error or a lost lease. A count of 0 corrects the time of one already counted."""
    names = {"day": _day(at), "method": search.method, "worker": worker}
    _add(connection, search, names, {"lost": count, "lost_seconds": seconds})


def add_ending(
    connection: Connection, search: SearchRow, status: str, queries: int, at: datetime
) -> None:
    """Count a search that has just become "accepted" or "abstained"."""
    names = {"day": _day(at), "method": search.method, "history": _history_band(search)}
    amounts = {status: 1, "finished_queries": queries, "finished_budget": search.budget}
    _add(connection, search, names, amounts)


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


def _history_band(search: SearchRow) -> str:
    """The method, and the power of two that the search's history stayed below."""
    return f"{search.method} {search.history_size.bit_length():02}"


def _add(
    connection: Connection,
    search: SearchRow,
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
