"""Tasks and their pools of candidates."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, or_, select, update

from evis_storage.database import upsert_into
from evis_storage.rows import fetch, first, select_as
from evis_storage.schema import (
    OPEN_STATUSES,
    cost_sums,
    imports,
    leases,
    pools,
    rollouts,
    searches,
    sites,
    tasks,
    trials,
)


class TaskRow(NamedTuple):
    id: int
    name: str
    policy: str
    stages: list[str]
    setup: dict[str, Any]
    pool_id: int
    space: list[dict[str, Any]]
    history_epoch: int
    retired_at: datetime | None
    settings: str | None
    learns_from: list[str] | None


_WITH_SPACE = select_as(TaskRow, tasks, pools).join_from(tasks, pools)
_BY_NAME = _WITH_SPACE.where(tasks.c.name == bindparam("name"))
# NO KEY UPDATE, so that rows which merely refer to the task can still be written.
_LOCK = select(tasks.c.id).where(tasks.c.id == bindparam("id")).with_for_update(key_share=True)
_LOCK_BY_NAME = (
    select(tasks.c.id).where(tasks.c.name == bindparam("name")).with_for_update(key_share=True)
)


def named(connection: Connection, name: str) -> TaskRow | None:
    return first(connection, TaskRow, _BY_NAME, name=name)


def page(connection: Connection, after: int, limit: int, retired: bool = False) -> list[TaskRow]:
    query = _WITH_SPACE.where(tasks.c.id > after, tasks.c.retired_at.is_not(None) == retired)
    return fetch(connection, TaskRow, query.order_by(tasks.c.id).limit(limit))


def by_id(connection: Connection, ids: set[int]) -> dict[int, TaskRow]:
    query = _WITH_SPACE.where(tasks.c.id.in_(ids))
    return {task.id: task for task in fetch(connection, TaskRow, query)}


def lock(connection: Connection, task_id: int) -> None:
    """Wait for, and hold until commit, the right to change this task's history and searches."""
    # A write transaction in SQLite already holds the whole file.
    if connection.dialect.name != "sqlite":
        connection.execute(_LOCK, {"id": task_id})


def lock_named(connection: Connection, name: str) -> None:
    if connection.dialect.name != "sqlite":
        connection.execute(_LOCK_BY_NAME, {"name": name})


def lock_all(connection: Connection, ids: set[int]) -> None:
    """In the order of their names, so that two transactions cannot wait for each other."""
    for task in sorted(by_id(connection, ids).values(), key=lambda task: task.name):
        lock(connection, task.id)


def outdate_history(connection: Connection, task_id: int) -> None:
    outdate = update(tasks).values(history_epoch=tasks.c.history_epoch + 1)
    connection.execute(outdate.where(tasks.c.id == task_id))


def create(connection: Connection, **values: Any) -> bool:
    """Add a task. False if another request took the name first."""
    statement = upsert_into(connection.dialect.name, tasks).on_conflict_do_nothing()
    return connection.execute(statement.returning(tasks.c.id), values).first() is not None


def remove_if_unused(connection: Connection, task_id: int) -> None:
    unused = (
        ~exists().where(each.c.task_id == task_id)
        for each in (rollouts, searches, imports, cost_sums, sites)
    )
    connection.execute(delete(tasks).where(tasks.c.id == task_id, *unused))


def in_use(connection: Connection, column: str, row_id: int) -> bool:
    """Whether a rollout, or a search or lease that may yet make one, has this id in the column."""
    own = searches.c[column] == row_id
    # A cancelled search's lease is still reported. One statement, so that none slips between.
    leased = select(trials.c.search_id).join_from(leases, trials).where(leases.c.state == "active")
    uses = (
        exists().where(rollouts.c[column] == row_id),
        exists().where(own, searches.c.status.in_(OPEN_STATUSES)),
        exists().where(own, searches.c.id.in_(leased)),
    )
    return bool(connection.scalar(select(or_(*uses))))
