"""Registered workers."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, select

from evis_storage.rows import fetch, first, select_as
from evis_storage.schema import leases, workers


class WorkerRow(NamedTuple):
    id: str
    name: str
    token_id: int | None
    task_ids: list[int]
    contexts: list[str] | None
    assets: str | None
    lease_seconds: float
    last_context_id: int | None
    last_seen_at: datetime
    retired_at: datetime | None
    last_error: str | None
    last_error_at: datetime | None
    is_failing: bool


_ALL = select_as(WorkerRow, workers)
_BY_ID = _ALL.where(workers.c.id == bindparam("key"))


def get(connection: Connection, worker_id: str) -> WorkerRow | None:
    return first(connection, WorkerRow, _BY_ID, key=worker_id)


def page(connection: Connection, skip: int, limit: int, quiet_since: datetime) -> list[WorkerRow]:
    """Workers, the last heard from first. One that has gone and been started again is left out."""
    later = workers.alias()
    has_gone = workers.c.retired_at.is_not(None) | (workers.c.last_seen_at < quiet_since)
    is_replaced = exists().where(
        later.c.name == workers.c.name, later.c.registered_at > workers.c.last_seen_at
    )
    holds_a_lease = workers.c.id.in_(select(leases.c.worker_id).filter_by(state="active"))
    query = _ALL.where(~(has_gone & is_replaced) | holds_a_lease)
    query = query.order_by(workers.c.last_seen_at.desc()).offset(skip).limit(limit)
    return fetch(connection, WorkerRow, query)
