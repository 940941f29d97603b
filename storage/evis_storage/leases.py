"""The queue of trials, and the leases under which workers run them."""

from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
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

from evis_storage import sites
from evis_storage.rows import fetch, first, select_as
from evis_storage.schema import (
    OPEN_STATUSES,
    contexts,
    leases,
    scenes,
    searches,
    tasks,
    trials,
    workers,
)
from evis_storage.searches import COLLECT

# A worker stays in its loaded context if that has work among this many at the queue's head.
_LOOK_AHEAD = 64

# Literals, since a partial index is used only when the planner can see the value.
_QUEUED: ColumnElement[str] = literal_column("'queued'")
_ACTIVE = leases.c.state == literal_column("'active'")


class LeaseRow(NamedTuple):
    """A lease, with what a report needs of its trial, search and worker."""

    id: str
    state: str
    started_at: datetime
    expires_at: datetime
    ended_at: datetime | None
    seconds: float | None
    trial_id: int
    purpose: str
    trial_state: str
    errors: int
    losses: int
    possible_failures: int
    outcome: str | None
    rollout_id: int | None
    search_id: int
    task_id: int
    status: str
    worker_id: str
    worker: str
    token_id: int | None
    retired_at: datetime | None
    lease_seconds: float
    is_failing: bool
    is_collection: bool

    @property
    def is_wanted(self) -> bool:
        """Whether its search still waits for this rollout."""
        is_due = self.purpose == "confirmation" and self.trial_state != "withdrawn"
        return self.status in OPEN_STATUSES or is_due


class Term(NamedTuple):
    """When an active lease ends."""

    id: str
    task_id: int
    expires_at: datetime
    lease_seconds: float
    retired_at: datetime | None


class Assignment(NamedTuple):
    """A trial, with its task and context as a worker needs them."""

    search_id: int
    number: int
    candidate: int
    purpose: str
    pool_id: int
    first_trial_seed: int
    task: str
    policy: str
    stages: list[str]
    setup: dict[str, Any]
    context_id: int
    context: str
    attributes: dict[str, Any]
    assets: str | None
    history_epoch: int
    settings: str | None
    fingerprint: str | None
    fixture: dict[str, float] | None
    site_space: list[dict[str, Any]] | None


_NAMED = {
    "worker": workers.c.name,
    "trial_state": trials.c.state,
    "is_collection": searches.c.method == COLLECT,
}
_HELD = (
    select_as(LeaseRow, leases, trials, searches, workers, **_NAMED)
    .join_from(leases, trials)
    .join(searches)
    .join(workers, workers.c.id == leases.c.worker_id)
    .where(leases.c.id == bindparam("key"))
)
_LOCKED = _HELD.with_for_update(of=leases, key_share=True)
_ASSIGNMENT = sites.with_frame(
    select_as(
        Assignment,
        trials,
        searches,
        tasks,
        contexts,
        scenes,
        task=tasks.c.name,
        context=contexts.c.name,
        **sites.FRAME,
    )
    .join_from(trials, searches)
    .join(tasks, tasks.c.id == searches.c.task_id)
    .join(contexts, contexts.c.id == searches.c.context_id)
    .outerjoin(scenes, (scenes.c.task_id == tasks.c.id) & (scenes.c.context_id == contexts.c.id))
    .where(trials.c.id == bindparam("key")),
    searches,
)
_EXTEND = update(leases).where(leases.c.id == bindparam("key"), _ACTIVE)
_TERMS = (
    select_as(Term, leases, trials, workers)
    .join_from(leases, trials)
    .join(workers, workers.c.id == leases.c.worker_id)
    .where(_ACTIVE)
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
    elsewhere = head.c.context_id != bindparam("loaded")
    choice = (
        select(free.c.id)
        .join_from(head, free, free.c.id == head.c.id)
        # Checked again under the row lock; coalesce keeps the planner off the queue's index.
        .where(func.coalesce(free.c.state, _QUEUED) == _QUEUED)
        .order_by(free.c.priority, elsewhere, free.c.search_id, free.c.number)
        .limit(literal_column("1"))
        .with_for_update(of=free, skip_locked=True, key_share=True)
    )
    chosen = update(trials).where(trials.c.id == choice.scalar_subquery())
    return chosen.values(state="leased").returning(trials.c.id)


def claim(connection: Connection, abilities: Abilities, loaded: int | None) -> int | None:
    """Take the next trial that the worker can run, skipping any that another is taking."""
    return connection.execute(_claim(abilities), {"loaded": loaded or 0}).scalar()


def claim_back(connection: Connection, trial_id: int) -> bool:
    """Take this very trial, if it is still in the queue."""
    statement = update(trials).where(trials.c.id == trial_id, trials.c.state == _QUEUED)
    return connection.execute(statement.values(state="leased")).rowcount == 1


def get(connection: Connection, lease_id: str) -> LeaseRow | None:
    return first(connection, LeaseRow, _HELD, key=lease_id)


def locked(connection: Connection, lease_id: str) -> LeaseRow:
    """As `get`, keeping heartbeats off the lease until the commit."""
    return fetch(connection, LeaseRow, _LOCKED, key=lease_id)[0]


def assignment(connection: Connection, trial_id: int) -> Assignment:
    return fetch(connection, Assignment, _ASSIGNMENT, key=trial_id)[0]


def extend(connection: Connection, lease_id: str, until: datetime) -> bool:
    """False if the lease is no longer active."""
    return connection.execute(_EXTEND, {"key": lease_id, "expires_at": until}).rowcount == 1


def terms(connection: Connection) -> list[Term]:
    return fetch(connection, Term, _TERMS)


def count_waiting(connection: Connection) -> dict[str, int]:
    """How many trials are queued, and how many are leased."""
    queued = select(func.count()).where(trials.c.state == _QUEUED).scalar_subquery()
    leased = select(func.count()).where(_ACTIVE).scalar_subquery()
    return (
        connection.execute(select(queued.label("queued"), leased.label("leased"))).one()._asdict()
    )


class Running(NamedTuple):
    worker_id: str
    search: int
    task: str
    context: str
    purpose: str
    started_at: datetime


def running(connection: Connection) -> dict[str, Running]:
    """The latest rollout of each worker that holds any."""
    named = {"search": searches.c.id, "task": tasks.c.name, "context": contexts.c.name}
    query = (
        select_as(Running, leases, trials, **named)
        .join_from(leases, trials)
        .join(searches)
        .join(tasks, tasks.c.id == searches.c.task_id)
        .join(contexts, contexts.c.id == searches.c.context_id)
        .where(_ACTIVE)
        .order_by(leases.c.started_at)
    )
    return {each.worker_id: each for each in fetch(connection, Running, query)}
