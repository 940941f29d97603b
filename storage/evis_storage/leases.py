"""The queue of trials, and the leases under which workers run them."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Update,
    bindparam,
    func,
    literal_column,
    or_,
    select,
    update,
)

from evis_storage.database import Record
from evis_storage.schema import contexts, leases, searches, tasks, trials, workers

# A worker stays in its loaded context if that has work among this many at the queue's head.
_LOOK_AHEAD = 64

# Literals, since a partial index is used only when the planner can see the value.
_QUEUED: ColumnElement[str] = literal_column("'queued'")
_ACTIVE = leases.c.state == literal_column("'active'")

_HELD = (
    select(
        leases,
        *(trials.c[name] for name in ("search_id", "task_id", "number", "candidate", "purpose")),
        trials.c.errors,
        trials.c.losses,
        workers.c.name.label("worker"),
        workers.c.token_id,
        workers.c.retired_at,
        workers.c.lease_seconds,
        trials.c.outcome,
        trials.c.rollout_id,
        searches.c.method,
        searches.c.status,
    )
    .join(trials, trials.c.id == leases.c.trial_id)
    .join(searches, searches.c.id == trials.c.search_id)
    .join(workers, workers.c.id == leases.c.worker_id)
    .where(leases.c.id == bindparam("id"))
)
_LOCKED = _HELD.with_for_update(of=leases, key_share=True)
_BRIEFING = (
    select(
        *(searches.c[name] for name in ("context_id", "pool_id", "first_trial_seed")),
        tasks.c.name.label("task"),
        *(tasks.c[name] for name in ("policy", "stages", "setup")),
        contexts.c.name.label("context"),
        contexts.c.attributes,
        contexts.c.assets,
    )
    .join(tasks, tasks.c.id == searches.c.task_id)
    .join(contexts, contexts.c.id == searches.c.context_id)
    .where(searches.c.id == bindparam("id"))
)
_EXTEND = update(leases).where(leases.c.id == bindparam("key"), _ACTIVE)
_OVERDUE = (
    select(leases.c.id, trials.c.task_id)
    .join(trials, trials.c.id == leases.c.trial_id)
    .join(workers, workers.c.id == leases.c.worker_id)
    .where(_ACTIVE, or_(leases.c.expires_at <= bindparam("now"), workers.c.retired_at.is_not(None)))
)


class Abilities(NamedTuple):
    """What a worker can run. None stands for anything."""

    task_ids: tuple[int, ...]
    contexts: tuple[str, ...] | None
    assets: str | None


def _among(column: ColumnElement[Any], ids: tuple[int, ...]) -> ColumnElement[bool]:
    return column.in_([literal_column(str(int(one))) for one in ids])


@lru_cache(maxsize=256)
def _claim(abilities: Abilities) -> Update:
    queued, free = trials.alias("queued"), trials.alias("free")
    order = ("priority", "search_id", "number")
    waiting = (
        select(queued.c.id, searches.c.context_id)
        .join(searches, searches.c.id == queued.c.search_id)
        .where(queued.c.state == _QUEUED, _among(queued.c.task_id, abilities.task_ids))
        .where(searches.c.status != literal_column("'paused'"))
    )
    if abilities.contexts is not None or abilities.assets is not None:
        waiting = waiting.join(contexts, contexts.c.id == searches.c.context_id)
    if abilities.contexts is not None:
        waiting = waiting.where(contexts.c.name.in_(abilities.contexts))
    if abilities.assets is not None:
        waiting = waiting.where(
            or_(contexts.c.assets.is_(None), contexts.c.assets == abilities.assets)
        )
    head = (
        waiting.order_by(*(queued.c[name] for name in order))
        .limit(literal_column(str(_LOOK_AHEAD)))
        .subquery("head")
    )
    loaded: BindParameter[int] = bindparam("loaded")
    choice = (
        select(free.c.id)
        .join_from(head, free, free.c.id == head.c.id)
        # Checked again under the row lock; coalesce keeps the planner off the queue's index.
        .where(func.coalesce(free.c.state, _QUEUED) == _QUEUED)
        .order_by(free.c.priority, head.c.context_id != loaded, free.c.search_id, free.c.number)
        .limit(literal_column("1"))
        .with_for_update(of=free, skip_locked=True, key_share=True)
    )
    return (
        update(trials)
        .where(trials.c.id == choice.scalar_subquery())
        .values(state="leased")
        .returning(
            trials.c.id.label("trial_id"),
            *(trials.c[name] for name in ("search_id", "number", "candidate", "purpose")),
        )
    )


def claim(connection: Connection, abilities: Abilities, loaded: int | None) -> Record | None:
    """Take the next trial that the worker can run, skipping any that another is taking."""
    return connection.execute(_claim(abilities), {"loaded": loaded or 0}).first()


def claim_back(connection: Connection, trial_id: int) -> bool:
    """Take this very trial, if it is still in the queue."""
    statement = update(trials).where(trials.c.id == trial_id, trials.c.state == _QUEUED)
    return connection.execute(statement.values(state="leased")).rowcount == 1


def get(connection: Connection, lease_id: str) -> Record | None:
    """The lease, with its trial and its worker."""
    return connection.execute(_HELD, {"id": lease_id}).first()


def locked(connection: Connection, lease_id: str) -> Record:
    """As `get`, keeping heartbeats off the lease until the commit."""
    return connection.execute(_LOCKED, {"id": lease_id}).one()


def briefing(connection: Connection, search_id: int) -> Record:
    """The task and context of a search, as a worker needs them."""
    return connection.execute(_BRIEFING, {"id": search_id}).one()


def extend(connection: Connection, lease_id: str, until: datetime) -> bool:
    """False if the lease is no longer active."""
    return connection.execute(_EXTEND, {"key": lease_id, "expires_at": until}).rowcount == 1


def overdue(connection: Connection, now: datetime) -> Sequence[Record]:
    """The id and task id of each active lease whose time is up, or whose worker has left."""
    return connection.execute(_OVERDUE, {"now": now}).all()


def count_waiting(connection: Connection) -> dict[str, int]:
    """How many trials are queued, and how many are leased."""
    queued = select(func.count()).where(trials.c.state == _QUEUED).scalar_subquery()
    leased = select(func.count()).where(_ACTIVE).scalar_subquery()
    return (
        connection.execute(select(queued.label("queued"), leased.label("leased"))).one()._asdict()
    )


def workers_page(connection: Connection, skip: int, limit: int) -> Sequence[Record]:
    """Workers, the last heard from first, each with whether it holds a lease."""
    busy = workers.c.id.in_(select(leases.c.worker_id).where(_ACTIVE))
    query = select(workers, busy.label("busy")).order_by(workers.c.last_seen_at.desc())
    return connection.execute(query.offset(skip).limit(limit)).all()
