"""Tasks and their pools of candidates."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, or_, select

from evis_storage.database import upsert_into
from evis_storage.rows import fetch, first, select_as
from evis_storage.schema import OPEN_STATUSES, pools, rollouts, searches, tasks


class TaskRow(NamedTuple):
    id: int
    name: str
    policy: str
    stages: list[str]
    setup: dict[str, Any]
    pool_id: int
    space: list[dict[str, Any]]
    history_epoch: int


_WITH_SPACE = select_as(TaskRow, tasks, pools).join_from(tasks, pools)
_BY_NAME = _WITH_SPACE.where(tasks.c.name == bindparam("name"))
# NO KEY UPDATE, so that rows which merely refer to the task can still be written.
_LOCK = select(tasks.c.id).where(tasks.c.id == bindparam("id")).with_for_update(key_share=True)


def named(connection: Connection, name: str) -> TaskRow | None:
    return first(connection, TaskRow, _BY_NAME, name=name)


def page(connection: Connection, after: int, limit: int) -> list[TaskRow]:
    query = _WITH_SPACE.where(tasks.c.id > after).order_by(tasks.c.id).limit(limit)
    return fetch(connection, TaskRow, query)


def by_id(connection: Connection, ids: set[int]) -> dict[int, TaskRow]:
    query = _WITH_SPACE.where(tasks.c.id.in_(ids))
    return {task.id: task for task in fetch(connection, TaskRow, query)}


def lock(connection: Connection, task_id: int) -> None:
    """Wait for, and hold until commit, the right to change this task's history and searches."""
    # A write transaction in SQLite already holds the whole file.
    if connection.dialect.name != "sqlite":
        connection.execute(_LOCK, {"id": task_id})


def create(connection: Connection, **values: Any) -> bool:
    """Add a task. False if another request took the name first."""
    statement = upsert_into(connection.dialect.name, tasks).on_conflict_do_nothing()
    return connection.execute(statement.returning(tasks.c.id), values).first() is not None


def in_use(connection: Connection, column: str, row_id: int) -> bool:
    """Whether a rollout, or a search that may yet make one, has this task_id or context_id."""
    has_rollouts = exists().where(rollouts.c[column] == row_id)
    is_searched = exists().where(searches.c[column] == row_id, searches.c.status.in_(OPEN_STATUSES))
    return bool(connection.scalar(select(or_(has_rollouts, is_searched))))
