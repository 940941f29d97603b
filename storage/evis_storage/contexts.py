"""Contexts."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from evis_storage.database import upsert_into
from evis_storage.rows import fetch, in_batches, select_as
from evis_storage.schema import contexts, rollouts


class ContextRow(NamedTuple):
    id: int
    name: str
    attributes: dict[str, Any]
    features: dict[str, float]
    assets: str | None
    changed_after: int
    retired_at: datetime | None


_ALL = select_as(ContextRow, contexts)
_AMONG = {key: _ALL.where(contexts.c[key].in_(bindparam("keys"))) for key in ("id", "name")}


def among(connection: Connection, column: str, keys: Iterable[object]) -> Iterator[ContextRow]:
    """The contexts whose "id" or "name" is one of the keys."""
    for batch in in_batches(keys):
        yield from fetch(connection, ContextRow, _AMONG[column], keys=batch)


def named(connection: Connection, names: Collection[str]) -> dict[str, ContextRow]:
    return {context.name: context for context in among(connection, "name", names)}


def add_missing(connection: Connection, values: list[dict[str, Any]]) -> list[int]:
    """Create those of the contexts that do not exist, and return their ids."""
    statement = upsert_into(connection.dialect.name, contexts).on_conflict_do_nothing()
    return list(connection.scalars(statement.returning(contexts.c.id), values)) if values else []


def locked(connection: Connection, name: str) -> ContextRow:
    query = _ALL.where(contexts.c.name == name).with_for_update(key_share=True)
    return fetch(connection, ContextRow, query)[0]


def page(connection: Connection, after: int, limit: int, retired: bool) -> list[ContextRow]:
    query = _ALL.where(contexts.c.id > after, contexts.c.retired_at.is_not(None) == retired)
    query = query.order_by(contexts.c.id).limit(limit)
    return fetch(connection, ContextRow, query)


def with_rollouts(connection: Connection, task_id: int) -> list[ContextRow]:
    used = select(rollouts.c.context_id).where(rollouts.c.task_id == task_id)
    return fetch(connection, ContextRow, _ALL.where(contexts.c.id.in_(used)))


def features(connection: Connection) -> dict[int, dict[str, float]]:
    """Of every context that has any, by id."""
    found = connection.execute(select(contexts.c.id, contexts.c.features))
    return {context_id: values for context_id, values in found if values}
