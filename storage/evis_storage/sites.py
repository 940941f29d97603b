"""Sites."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, delete, literal, select

from evis_storage.rows import Query, first, select_as
from evis_storage.schema import pools, sites


class SiteRow(NamedTuple):
    id: int
    pool_id: int
    task_pool_id: int
    fixture: dict[str, float] | None
    layout: dict[str, Any]
    map: dict[str, Any] | None
    cells: bytes | None


class SitePools(NamedTuple):
    id: int
    pool_id: int
    task_pool_id: int


# What a map pose is worked out from. Both are null without a site.
FRAME = {"fixture": sites.c.fixture, "site_space": pools.c.space}

_HERE = (sites.c.task_id == bindparam("task")) & (sites.c.context_id == bindparam("context"))
_WHOLE = select_as(SiteRow, sites).where(_HERE)
_POOLS = select_as(SitePools, sites).where(_HERE)


def with_frame(query: Query, place: Table) -> Query:
    """Join what `FRAME` needs to a query on a table that has a task_id and a context_id."""
    here = (sites.c.task_id == place.c.task_id) & (sites.c.context_id == place.c.context_id)
    return query.outerjoin(sites, here).outerjoin(pools, pools.c.id == sites.c.task_pool_id)


def get(connection: Connection, task_id: int, context_id: int) -> SiteRow | None:
    return first(connection, SiteRow, _WHOLE, task=task_id, context=context_id)


def pools_of(connection: Connection, task_id: int, context_id: int) -> SitePools | None:
    return first(connection, SitePools, _POOLS, task=task_id, context=context_id)


def any_of_task(connection: Connection, task_id: int) -> bool:
    return connection.scalar(select(sites.c.id).filter_by(task_id=task_id).limit(1)) is not None


def remove(connection: Connection, task_id: int, context_id: int) -> bool:
    gone = connection.execute(delete(sites).where(_HERE), {"task": task_id, "context": context_id})
    return bool(gone.rowcount)


def copy_all(connection: Connection, from_task_id: int, to_task_id: int) -> None:
    """Give one task the other's sites, in the contexts where it has none of its own."""
    kept = [column for column in sites.c if column.name not in {"id", "task_id"}]
    taken = select(sites.c.context_id).filter_by(task_id=to_task_id)
    theirs = select(literal(to_task_id), *kept).where(
        sites.c.task_id == from_task_id, sites.c.context_id.not_in(taken.correlate(None))
    )
    connection.execute(sites.insert().from_select([sites.c.task_id, *kept], theirs))
