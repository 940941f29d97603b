"""Searches and their trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, RowMapping, bindparam, func, select, update

from evis_storage.rows import fetch, first, select_as
from evis_storage.schema import OPEN_STATUSES, contexts, searches, tasks, trials, videos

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
    qualification: dict[str, Any] | None
    seed: int
    first_trial_seed: int
    parallelism: int
    confirmations: int
    repeats: int
    extra_repeats: int
    history_context_ids: list[int] | None
    history_last_id: int
    history_size: int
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
    select_as(SearchRow, searches, task=tasks.c.name, context=contexts.c.name)
    .join_from(searches, tasks)
    .join(contexts, contexts.c.id == searches.c.context_id)
)
_BY_ID = _NAMED.where(searches.c.id == bindparam("id"))
_OF_SEARCH = trials.c.search_id == bindparam("search")
_COMPLETED = func.coalesce(trials.c.stages_completed, -1)
_OUTCOMES = (
    select(trials.c.candidate, trials.c.purpose, trials.c.outcome, _COMPLETED)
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


def newest_accepted(connection: Connection, task_id: int, context_id: int) -> SearchRow | None:
    """The last search to qualify a start. One that skipped qualification is no answer."""
    query = _NAMED.where(
        searches.c.task_id == task_id,
        searches.c.context_id == context_id,
        searches.c.answer.is_not(None),
        searches.c.qualification.is_not(None),
    )
    return first(connection, SearchRow, query.order_by(searches.c.ended_at.desc()).limit(1))


def count_open(connection: Connection) -> dict[str, int]:
    count = select(func.count()).where(searches.c.status == bindparam("key"))
    return {key: connection.execute(count, {"key": key}).scalar_one() for key in OPEN_STATUSES}


def outcomes(connection: Connection, search_id: int) -> Sequence[Row[int, Any, str, int]]:
    """(candidate, purpose, outcome, stages completed or -1) of each trial, as issued."""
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


def reset_retries(connection: Connection, search_id: int) -> None:
    unfinished = update(trials).where(_OF_SEARCH, trials.c.state != "done")
    connection.execute(unfinished.values(errors=0, losses=0), {"search": search_id})
