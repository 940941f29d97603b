"""Registered workers."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam

from evis_storage.rows import fetch, first, select_as
from evis_storage.schema import workers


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


_ALL = select_as(WorkerRow, workers)
_BY_ID = _ALL.where(workers.c.id == bindparam("key"))


def get(connection: Connection, worker_id: str) -> WorkerRow | None:
    return first(connection, WorkerRow, _BY_ID, key=worker_id)


def page(connection: Connection, skip: int, limit: int) -> list[WorkerRow]:
    """Workers, the last heard from first."""
    query = _ALL.order_by(workers.c.last_seen_at.desc()).offset(skip).limit(limit)
    return fetch(connection, WorkerRow, query)
