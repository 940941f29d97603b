"""Keeps the running sums that every cost view reads, in the transaction of what they count.

Each event is added once to each view, so a view reads about as many rows as it shows, however
many rollouts, searches, contexts and workers there are.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Executable, delete, text

from evis_storage.names import sort_key
from evis_storage.schema import cost_sums
from evis_storage.searches import SearchRow

IMPORTED, UNPARKED = "imported", "unparked"
OUTCOME_COLUMNS = {"success": "successes", "failure": "failures", "infeasible": "infeasible"}
# Each kind of work that is paid for, and its column.
SPENT_COLUMNS = {
    "discovery": "discovery",
    "qualification": "qualification",
    "confirmation": "confirmation",
    "infeasible": UNPARKED,
    "lost": "lost",
    "collected": "history",
}


class History(NamedTuple):
    """Rollouts of one context that ran outside EVIS."""

    context_id: int
    successes: int = 0
    failures: int = 0
    infeasible: int = 0
    seconds: float = 0.0


def add_rollout(
    connection: Connection,
    search: SearchRow,
    worker: str,
    kind: str,
    outcome: str,
    seconds: float,
    at: datetime,
) -> None:
    """Add a reported rollout, whose ``kind`` is its purpose or `UNPARKED`."""
    amounts = {kind: 1, f"{kind}_seconds": seconds, OUTCOME_COLUMNS[outcome]: 1}
    _add(connection, search, amounts, day=_day(at), worker=worker)
    # A parallel trial that outlives its search takes back some of that search's saving.
    if search.status in {"accepted", "abstained"} and kind not in {"confirmation", UNPARKED}:
        _add_to_ending(connection, search, {"finished_queries": 1})


def add_lost(
    connection: Connection, search: SearchRow, worker: str, seconds: float, at: datetime, count: int
) -> None:
    """Count an error or a lost lease. A count of 0 corrects the time of one already counted."""
    _add(connection, search, {"lost": count, "lost_seconds": seconds}, day=_day(at), worker=worker)


def add_ending(connection: Connection, search: SearchRow, *, was_stopped_by_floor: bool) -> None:
    """Count a search that has just become "accepted" or "abstained"."""
    # A search that ran out of floor could not have spent the rest, so that is no saving.
    budget = search.queries if was_stopped_by_floor else search.budget
    amounts = {"finished_queries": search.queries, "finished_budget": budget}
    _add_to_ending(connection, search, amounts | {search.status: 1})


def add_history(
    connection: Connection, task_id: int, histories: Iterable[History], sign: int = 1
) -> None:
    """Count imported rollouts, or with a ``sign`` of -1 take them out again."""
    shared = {"task_id": task_id, "spent": False, **_named(method=IMPORTED)}
    columns = (*OUTCOME_COLUMNS.values(), "imported", "imported_seconds")
    rows = []
    for context_id, *counts, seconds in histories:
        amounts = (sign * amount for amount in (*counts, sum(counts), seconds))
        rows.append(shared | {"context_id": context_id, **dict(zip(columns, amounts, strict=True))})
    if rows:
        connection.execute(_upsert(("method",), columns), rows)
    if sign < 0:
        emptied = delete(cost_sums).filter_by(
            task_id=task_id, spent=False, imported=0, production=0
        )
        connection.execute(emptied)


def add_production(
    connection: Connection, task_id: int, context_id: int, outcome: str, seconds: float
) -> None:
    """Count a robot's real run, which no search paid for."""
    amounts = {"production": 1, "production_seconds": seconds, OUTCOME_COLUMNS[outcome]: 1}
    keys = {"task_id": task_id, "context_id": context_id, "spent": False}
    values = {**keys, **_named(method=IMPORTED), **amounts}
    connection.execute(_upsert(("method",), tuple(amounts)), values)


def _day(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()


def _rule_name(search: SearchRow) -> str:
    if isinstance(rule := search.qualification or "unchecked", str):
        return rule
    return f"{rule['m']}-of-{rule['n']}" if "m" in rule else "certified"


def _add_to_ending(connection: Connection, search: SearchRow, amounts: Mapping[str, int]) -> None:
    assert search.ended_at is not None
    # A history band is named by the power of two that the search's history stayed below.
    band = f"{search.method} {search.history_size.bit_length():02} {_rule_name(search)}"
    _add(connection, search, amounts, day=_day(search.ended_at), history=band)


def _add(
    connection: Connection, search: SearchRow, amounts: Mapping[str, float], **names: str
) -> None:
    names["method"] = search.method
    keys = {"task_id": search.task_id, "context_id": search.context_id, "spent": True}
    connection.execute(
        _upsert(tuple(names), tuple(amounts)), {**keys, **_named(**names), **amounts}
    )


def _named(**names: str) -> dict[str, str]:
    keys = {f"{view}_key": sort_key(name) for view, name in names.items()}
    return keys | {f"{view}_name": name for view, name in names.items()}


@cache
def _upsert(views: tuple[str, ...], columns: tuple[str, ...]) -> Executable:
    """One statement that adds to a row of each view, and to the context's."""
    names = {view: f":{view}_name, :{view}_key" for view in views}
    names["context"] = ", ".join(
        f"(SELECT {column} FROM contexts WHERE id = :context_id)" for column in ("name", "sort_key")
    )
    summed = [cost_sums.c[column].name for column in columns]
    amounts = ", ".join(f":{column}" for column in summed)
    rows = ", ".join(
        f"('{view}', :task_id, {name}, :spent, {amounts})" for view, name in names.items()
    )
    sums = ", ".join(f"{column} = cost_sums.{column} + excluded.{column}" for column in summed)
    return text(
        f"INSERT INTO cost_sums (axis, task_id, name, sort_key, spent, {', '.join(summed)}) "
        f"VALUES {rows} ON CONFLICT (axis, task_id, name, spent) DO UPDATE SET {sums}"
    )
