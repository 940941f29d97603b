"""Searches and their trials."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, func, select, update

from evis_storage.database import Record
from evis_storage.schema import OPEN_STATUSES, contexts, searches, tasks, trials, videos

COLLECT = "collect"

_NAMED = (
    select(searches, tasks.c.name.label("task"), contexts.c.name.label("context"))
    .join(tasks, tasks.c.id == searches.c.task_id)
    .join(contexts, contexts.c.id == searches.c.context_id)
)
_BY_ID = _NAMED.where(searches.c.id == bindparam("id"))
_OF_SEARCH = trials.c.search_id == bindparam("search")
_OUTCOMES = (
    select(trials.c.candidate, trials.c.purpose, trials.c.outcome, trials.c.stages_completed)
    .where(_OF_SEARCH)
    .order_by(trials.c.number)
)
_TRIALS = (
    select(trials, videos.c.rollout_id.is_not(None).label("has_video"))
    .outerjoin(videos, videos.c.rollout_id == trials.c.rollout_id)
    .where(_OF_SEARCH)
    .order_by(trials.c.number)
)
_WITHDRAW = update(trials).where(_OF_SEARCH, trials.c.state == "queued").values(state="withdrawn")


def get(connection: Connection, search_id: int) -> Record | None:
    """The search, with the names of its task and context."""
    return connection.execute(_BY_ID, {"id": search_id}).first()


def page(
    connection: Connection, before: int | None, limit: int, **filters: int | str | None
) -> Sequence[Record]:
    """Searches, newest first, filtered on task_id, context_id or status."""
    query = _NAMED.where(
        searches.c.method != COLLECT,
        *(searches.c[name] == value for name, value in filters.items() if value is not None),
    )
    if before is not None:
        query = query.where(searches.c.id < before)
    return connection.execute(query.order_by(searches.c.id.desc()).limit(limit)).all()


def newest_accepted(connection: Connection, task_id: int, context_id: int) -> Record | None:
    """The last search to qualify a start. One that skipped qualification is no answer."""
    query = _NAMED.where(
        searches.c.task_id == task_id,
        searches.c.context_id == context_id,
        searches.c.answer.is_not(None),
        searches.c.qualification.is_not(None),
    )
    return connection.execute(query.order_by(searches.c.ended_at.desc()).limit(1)).first()


def count_open(connection: Connection) -> dict[str, int]:
    return {
        status: connection.execute(
            select(func.count()).where(searches.c.status == status)
        ).scalar_one()
        for status in OPEN_STATUSES
    }


def outcomes(connection: Connection, search_id: int) -> Sequence[Record]:
    """(candidate, purpose, outcome, stages completed) of each trial, in the order issued."""
    return connection.execute(_OUTCOMES, {"search": search_id}).all()


def trials_of(connection: Connection, search_id: int) -> Sequence[Record]:
    return connection.execute(_TRIALS, {"search": search_id}).all()


def count_successes(connection: Connection, search_id: int) -> int:
    query = select(func.count()).where(_OF_SEARCH, trials.c.outcome == "success")
    return connection.execute(query, {"search": search_id}).scalar_one()


def outcomes_between(
    connection: Connection, search_id: int, first: int, count: int
) -> Sequence[str | None]:
    query = select(trials.c.outcome).where(
        _OF_SEARCH, trials.c.number.between(first, first + count - 1)
    )
    return connection.scalars(query, {"search": search_id}).all()


def withdraw_queued(connection: Connection, search_id: int) -> None:
    connection.execute(_WITHDRAW, {"search": search_id})


def forgive_setbacks(connection: Connection, search_id: int) -> None:
    unfinished = update(trials).where(_OF_SEARCH, trials.c.state != "done")
    connection.execute(unfinished.values(errors=0, losses=0), {"search": search_id})
