"""Searches and their trials."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Connection,
    Row,
    RowMapping,
    bindparam,
    func,
    literal_column,
    select,
    union,
    update,
)

from evis_storage.rows import fetch, first, in_batches, select_as
from evis_storage.schema import OPEN_STATUSES, contexts, leases, searches, tasks, trials, videos

COLLECT = "collect"


@dataclass
class SearchRow:
    """A search or a collection, with the names of its task and context."""

    id: int
    task: str
    task_id: int
    context: str
    context_id: int
    pool_id: int
    method: str
    budget: int
    qualification: dict[str, Any] | str | None
    seed: int
    first_trial_seed: int
    parallelism: int
    confirmations: int
    max_infeasible: int | None
    repeats: int
    extra_repeats: int
    history_context_ids: list[int] | None
    history_last_id: int
    history_size: int
    changed_after: int
    shared_last_id: int
    linked: list[dict[str, Any]] | None
    companions: int
    has_features: bool
    holds: bool
    awaits_step: bool
    status: str
    reason: str | None
    answer: dict[str, float] | None
    best_guess: dict[str, float] | None
    evidence: dict[str, Any] | None
    trial_count: int
    history_rollouts: int
    discovery_queries: int
    qualification_queries: int
    confirmation_rollouts: int
    infeasible_rollouts: int
    lost_rollouts: int
    seconds: float
    revision: int
    created_at: datetime
    ended_at: datetime | None

    @property
    def is_collection(self) -> bool:
        return self.method == COLLECT

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES

    @property
    def queries(self) -> int:
        return self.discovery_queries + self.qualification_queries


_NAMED = (
    select_as(
        SearchRow,
        searches,
        task=tasks.c.name,
        context=contexts.c.name,
        has_features=searches.c.features.is_not(None),
    )
    .join_from(searches, tasks)
    .join(contexts, contexts.c.id == searches.c.context_id)
)
_BY_ID = _NAMED.where(searches.c.id == bindparam("id"))
_OF_SEARCH = trials.c.search_id == bindparam("search")
_COMPLETED = func.coalesce(trials.c.stages_completed, -1)
_ERRORS = trials.c.possible_failures
_OUTCOMES = (
    select(trials.c.candidate, trials.c.purpose, trials.c.outcome, _COMPLETED, _ERRORS)
    .where(_OF_SEARCH)
    .order_by(trials.c.number)
)
_TRIALS = (
    select(trials, videos.c.rollout_id.is_not(None).label("has_video"))
    .outerjoin(videos, videos.c.rollout_id == trials.c.rollout_id)
    .where(_OF_SEARCH)
    .order_by(trials.c.number)
)
_ADD_TRIALS = trials.insert()
_WITHDRAW = update(trials).where(_OF_SEARCH, trials.c.state == "queued").values(state="withdrawn")
_CONFIRMING = (
    leases.c.state == literal_column("'active'"),
    trials.c.purpose == "confirmation",
    trials.c.state == "leased",
)
# A search's only trial, which no worker holds or has lost.
_UNTOUCHED = (
    trials.c.state == literal_column("'queued'"),
    trials.c.priority == 0,
    trials.c.number == 0,
    trials.c.errors + trials.c.losses + trials.c.possible_failures == 0,
)
_NEXT_UNSTARTED = (
    select(trials.c.search_id)
    .join(searches)
    .where(trials.c.task_id == bindparam("task"), *_UNTOUCHED, searches.c.trial_count == 1)
    .where(~searches.c.awaits_step, searches.c.status == "running")
    .order_by(trials.c.search_id)
    .limit(1)
)


def get(connection: Connection, search_id: int) -> SearchRow | None:
    return first(connection, SearchRow, _BY_ID, id=search_id)


def page(
    connection: Connection, before: int | None, limit: int, **filters: int | str | None
) -> list[SearchRow]:
    """Searches, newest first, filtered on task_id, context_id or status."""
    query = _NAMED.where(
        searches.c.method != COLLECT,
        *(searches.c[name] == value for name, value in filters.items() if value is not None),
    )
    if before is not None:
        query = query.where(searches.c.id < before)
    return fetch(connection, SearchRow, query.order_by(searches.c.id.desc()).limit(limit))


def with_key(connection: Connection, task_id: int, key: str) -> SearchRow | None:
    query = _NAMED.where(searches.c.task_id == task_id, searches.c.key == key)
    return first(connection, SearchRow, query)


def outstanding(
    connection: Connection, task_id: int, context_ids: Collection[int]
) -> list[SearchRow]:
    """The open searches in these contexts, and the abstentions that hold, newest first."""
    query = _NAMED.where(
        # The sum keeps SQLite, which has no statistics, on the contexts' index.
        searches.c.task_id + 0 == task_id,
        searches.c.context_id.in_(bindparam("keys")),
        searches.c.qualification.is_not(None),
        searches.c.status.in_(OPEN_STATUSES) | searches.c.holds,
    ).order_by(searches.c.id.desc())
    batches = in_batches(context_ids)
    return [row for keys in batches for row in fetch(connection, SearchRow, query, keys=keys)]


def release_holds(connection: Connection, **where: int) -> None:
    """Let requests search again after the abstentions of a task_id, a context_id or both."""
    held = update(searches).filter_by(**where).where(searches.c.holds)
    connection.execute(held.values(holds=False))


def unfinished(connection: Connection, **where: int) -> Sequence[int]:
    """The searches and collections that may yet run a rollout, by task_id, context_id or id."""
    chosen = select(searches.c.id).filter_by(**where)
    queued = select(trials.c.search_id).where(trials.c.state == "queued")
    confirming = select(trials.c.search_id).join_from(leases, trials).where(*_CONFIRMING)
    ways = searches.c.status.in_(OPEN_STATUSES), *map(searches.c.id.in_, (queued, confirming))
    return connection.scalars(union(*map(chosen.where, ways))).all()


def tasks_searched_in(connection: Connection, context_id: int) -> set[int]:
    query = select(searches.c.task_id).where(searches.c.context_id == context_id).distinct()
    return set(connection.scalars(query))


def count_in_context(connection: Connection, task_id: int, context_id: int) -> int:
    query = select(func.count()).where(searches.c.context_id == context_id)
    return connection.execute(query.where(searches.c.task_id + 0 == task_id)).scalar_one()


def features_of(connection: Connection, search_id: int) -> dict[str, Any] | None:
    query = select(searches.c.features).filter_by(id=search_id)
    features: dict[str, Any] | None = connection.scalar(query)
    return features


def count_open_of_task(connection: Connection, task_id: int) -> int:
    is_open = searches.c.status.in_(OPEN_STATUSES), searches.c.method != COLLECT
    query = select(func.count()).where(searches.c.task_id == task_id, *is_open)
    return connection.execute(query).scalar_one()


def next_unstarted(connection: Connection, task_id: int) -> int | None:
    """The search nearest the head of the task's queue that has yet to run anything."""
    found: int | None = connection.scalar(_NEXT_UNSTARTED, {"task": task_id})
    return found


def replace_first_trial(connection: Connection, search_id: int, **values: Any) -> None:
    """Unless a worker has taken it."""
    unstarted = update(trials).where(trials.c.search_id == search_id, *_UNTOUCHED)
    connection.execute(unstarted.values(values))


def awaiting_step(connection: Connection) -> Sequence[int]:
    query = select(searches.c.id).where(searches.c.status.in_(OPEN_STATUSES))
    return connection.scalars(query.where(searches.c.awaits_step)).all()


def count_open(connection: Connection) -> dict[str, int]:
    count = select(func.count()).where(searches.c.status == bindparam("key"))
    return {key: connection.execute(count, {"key": key}).scalar_one() for key in OPEN_STATUSES}


def outcomes(connection: Connection, search_id: int) -> Sequence[Row[int, Any, str, int, int]]:
    """Each trial's candidate, purpose, outcome, stages completed or -1 and possible failures."""
    return connection.execute(_OUTCOMES, {"search": search_id}).all()


def trials_of(connection: Connection, search_id: int) -> Sequence[RowMapping]:
    return connection.execute(_TRIALS, {"search": search_id}).mappings().all()


def count_successes(connection: Connection, search_id: int) -> int:
    query = select(func.count()).where(_OF_SEARCH, trials.c.outcome == "success")
    return connection.execute(query, {"search": search_id}).scalar_one()


def outcomes_between(
    connection: Connection, search_id: int, start: int, count: int
) -> Sequence[str | None]:
    query = select(trials.c.outcome).where(
        _OF_SEARCH, trials.c.number.between(start, start + count - 1)
    )
    return connection.scalars(query, {"search": search_id}).all()


def add_trials(connection: Connection, values: list[dict[str, Any]]) -> None:
    connection.execute(_ADD_TRIALS, values)


def withdraw_queued(connection: Connection, search_id: int) -> None:
    connection.execute(_WITHDRAW, {"search": search_id})


def withdraw_confirmations(connection: Connection, search_id: int) -> None:
    """One that a worker holds may finish, but is not issued again."""
    due = trials.c.purpose == "confirmation", trials.c.state.in_(["queued", "leased"])
    statement = update(trials).where(_OF_SEARCH, *due).values(state="withdrawn")
    connection.execute(statement, {"search": search_id})


def reset_retries(connection: Connection, search_id: int) -> None:
    unfinished = update(trials).where(_OF_SEARCH, trials.c.state != "done")
    connection.execute(unfinished.values(errors=0, losses=0), {"search": search_id})
