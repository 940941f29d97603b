"""Imports, and the deletion of their rollouts."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    case,
    cast,
    delete,
    exists,
    func,
    select,
    update,
)

from evis_storage.cost_sums import History
from evis_storage.rollouts import VISIBLE
from evis_storage.rows import fetch, first, select_as
from evis_storage.schema import (
    OUTCOMES,
    contexts,
    imports,
    rollouts,
    searches,
    sites,
    tasks,
    workers,
)

# What `hidden_until` is for an import that has been undone or given up.
ABANDONED = datetime(1970, 1, 1, tzinfo=UTC)


class ImportRow(NamedTuple):
    id: int
    task: str
    task_id: int
    name: str
    summary: dict[str, Any]
    created_at: datetime


class Hidden(NamedTuple):
    id: int
    task_id: int
    marks: dict[str, Any]


class Origin(NamedTuple):
    id: int
    name: str
    digest: str
    marks: dict[str, Any]


_SHOWN = imports.c.hidden_until.is_(None)
_ALL = select_as(ImportRow, imports, task=tasks.c.name).join_from(imports, tasks).where(_SHOWN)


def analyze(connection: Connection) -> None:
    """Have PostgreSQL plan for the table as it now is, without waiting for its autovacuum."""
    if connection.dialect.name == "postgresql":
        columns = "id, task_id, context_id, import_id, void_id"
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) rollouts ({columns})")


def get(connection: Connection, import_id: int) -> ImportRow | None:
    return first(connection, ImportRow, _ALL.where(imports.c.id == import_id))


def page(connection: Connection, task_id: int | None, after: int, limit: int) -> list[ImportRow]:
    query = _ALL.where(imports.c.id > after).order_by(imports.c.id).limit(limit)
    if task_id is not None:
        query = query.where(imports.c.task_id == task_id)
    return fetch(connection, ImportRow, query)


def last(connection: Connection, task_id: int) -> int | None:
    query = select(func.max(imports.c.id)).where(imports.c.task_id == task_id, _SHOWN)
    return connection.execute(query).scalar()


def origins(connection: Connection, task_id: int) -> list[Origin]:
    """The files that the task's imports came from, oldest first."""
    query = select_as(Origin, imports).where(imports.c.task_id == task_id, _SHOWN)
    return fetch(connection, Origin, query.order_by(imports.c.id))


def fingerprints(connection: Connection, import_id: int) -> bytes | None:
    packed: bytes | None = connection.scalar(select(imports.c.fingerprints).filter_by(id=import_id))
    return packed


def sums(connection: Connection, import_id: int) -> list[History]:
    counts = (func.count(case((rollouts.c.outcome == outcome, 1))) for outcome in OUTCOMES)
    seconds = func.coalesce(func.sum(rollouts.c.total_seconds), 0.0)
    query = select(rollouts.c.context_id, *counts, seconds).where(rollouts.c.import_id == import_id)
    return [History._make(row) for row in connection.execute(query.group_by(rollouts.c.context_id))]


def hide_until(connection: Connection, import_id: int, moment: datetime | None) -> bool:
    """With None, show it. False if it has been abandoned, which is final."""
    kept = update(imports).where(
        imports.c.id == import_id, _SHOWN | (imports.c.hidden_until > ABANDONED)
    )
    return connection.execute(kept.values(hidden_until=moment)).rowcount == 1


def abandon_if_hidden(connection: Connection, import_id: int) -> bool:
    hidden = update(imports).where(imports.c.id == import_id, ~_SHOWN)
    return connection.execute(hidden.values(hidden_until=ABANDONED)).rowcount == 1


def left_over(connection: Connection, now: datetime) -> list[Hidden]:
    return fetch(connection, Hidden, select_as(Hidden, imports).where(imports.c.hidden_until < now))


def next_batch(connection: Connection, import_id: int, size: int) -> tuple[int, int] | None:
    """The first and last id of up to that many of the import's rollouts."""
    ids = select(rollouts.c.id).filter_by(import_id=import_id).limit(size)
    batch = ids.order_by(rollouts.c.id).subquery()
    low, high = connection.execute(select(func.min(batch.c.id), func.max(batch.c.id))).one()
    return None if low is None else (low, high)


def delete_batch(connection: Connection, import_id: int, low: int, high: int) -> None:
    # The sum keeps the planner on the ids, and off the index of the whole import.
    own = rollouts.c.id.between(low, high), rollouts.c.import_id + 0 == import_id
    connection.execute(delete(rollouts).where(*own))


def remove(connection: Connection, import_id: int) -> None:
    connection.execute(delete(imports).filter_by(id=import_id))


def remove_unused(connection: Connection, context_ids: Collection[int], *, only_bare: bool) -> None:
    """Of these contexts, delete those that nothing refers to."""
    users = (rollouts, searches, sites)
    references = (*(table.c.context_id for table in users), workers.c.last_context_id)
    described = (contexts.c.attributes, contexts.c.features) if only_bare else ()
    unused = delete(contexts).where(
        *(cast(column, Text) == "{}" for column in described),
        *(~exists().where(column == contexts.c.id) for column in references),
    )
    # Locked first, so that the deletion sees whatever was about to refer to one.
    own = contexts.c.id.in_(context_ids)
    connection.execute(select(contexts.c.id).where(own).order_by(contexts.c.id).with_for_update())
    connection.execute(unused.where(own))


def rollouts_page(
    connection: Connection,
    task_id: int,
    names: Sequence[str],
    after: int,
    limit: int,
    *,
    context_ids: Sequence[int] | None = None,
    import_id: int | None = None,
    with_void: bool = True,
) -> Sequence[Sequence[Any]]:
    """The id and the named columns, with JSON and times (in UTC) as text to parse in bulk."""
    moment: ColumnElement[Any] = rollouts.c.created_at
    if connection.dialect.name == "postgresql":
        moment = func.to_char(func.timezone("UTC", moment), "YYYY-MM-DD HH24:MI:SS.US")
    columns = {
        **dict(rollouts.c.items()),
        "context": select(contexts.c.name)
        .where(contexts.c.id == rollouts.c.context_id)
        .scalar_subquery(),
        "achieved": cast(rollouts.c.achieved, Text),
        "created_at": cast(moment, Text),
    }
    query = select(rollouts.c.id, *(columns[name] for name in names))
    query = query.where(rollouts.c.task_id == task_id, rollouts.c.id > after, VISIBLE)
    if not with_void:
        query = query.where(rollouts.c.void_id.is_(None))
    if import_id is not None:
        query = query.where(rollouts.c.import_id == import_id)
    if context_ids is not None:
        query = query.where(rollouts.c.context_id.in_(context_ids))
    return connection.execute(query.order_by(rollouts.c.id).limit(limit)).all()
