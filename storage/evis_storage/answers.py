"""Answers, and the record of their changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    RowMapping,
    bindparam,
    exists,
    func,
    literal_column,
    select,
)

from evis_storage import rows, sites
from evis_storage.names import sort_key
from evis_storage.rows import fetch, first, in_batches, select_as
from evis_storage.schema import answer_changes, answers, contexts, searches, tasks

# A literal, since a partial index is used only when the planner can see the value.
IS_CURRENT: ColumnElement[bool] = answers.c.state == literal_column("'current'")


@dataclass
class AnswerRow:
    """An answer, with what its search found. Change its fields, and then `save` it."""

    id: int
    task: str
    task_id: int
    context: str
    context_id: int
    search_id: int
    pool_id: int
    configuration: dict[str, float]
    qualification: dict[str, Any] | str
    evidence: dict[str, Any]
    accepted_at: datetime
    accepted_after: int
    state: str
    cause: str | None
    reason: str | None
    certificate: dict[str, Any] | None
    judged: bool
    changed_after: int
    doubted_from: int | None
    doubt: float
    later_runs: int
    later_successes: int
    fresh_runs: int
    fresh_successes: int
    production_runs: int
    production_successes: int
    fixture: dict[str, float] | None
    site_space: list[dict[str, Any]] | None


_CHANGEABLE = [name for name in answers.c.keys() if not name.endswith("id")]  # noqa: SIM118
_ALL = sites.with_frame(
    select_as(
        AnswerRow,
        answers,
        searches,
        task=tasks.c.name,
        context=contexts.c.name,
        configuration=searches.c.answer,
        accepted_at=searches.c.ended_at,
        **sites.FRAME,
    )
    .join_from(answers, searches, searches.c.id == answers.c.search_id)
    .join(tasks, tasks.c.id == answers.c.task_id)
    .join(contexts, contexts.c.id == answers.c.context_id),
    answers,
)
_NEWER = answers.alias("newer")
_IS_NEWEST = ~exists().where(
    _NEWER.c.context_id == answers.c.context_id,
    _NEWER.c.task_id == answers.c.task_id,
    _NEWER.c.id > answers.c.id,
)
_OF_TASK = answers.c.task_id == bindparam("task_id")
_HERE = _OF_TASK & (answers.c.context_id == bindparam("context_id"))
_NEWEST_FIRST = _ALL.where(_HERE).order_by(answers.c.id.desc())
_NEWEST = _NEWEST_FIRST.limit(literal_column("1"))
_BY_NAMES = (
    _ALL.where(tasks.c.name == bindparam("task"), contexts.c.name == bindparam("context"))
    .order_by(answers.c.id.desc())
    .limit(literal_column("1"))
)
_NEWEST_AMONG = _ALL.where(_OF_TASK, answers.c.context_id.in_(bindparam("keys")), _IS_NEWEST)
_OF_SEARCH = _ALL.where(answers.c.search_id == bindparam("search_id"))
_CHANGED_AFTER = select(func.max(answers.c.changed_after)).where(_HERE)


def get(connection: Connection, answer_id: int) -> AnswerRow | None:
    return first(connection, AnswerRow, _ALL.where(answers.c.id == answer_id))


def of_search(connection: Connection, search_id: int) -> AnswerRow | None:
    return first(connection, AnswerRow, _OF_SEARCH, search_id=search_id)


def newest(connection: Connection, task_id: int, context_id: int) -> AnswerRow | None:
    """The current answer, or else the one last withdrawn."""
    return first(connection, AnswerRow, _NEWEST, task_id=task_id, context_id=context_id)


def newest_named(connection: Connection, task: str, context: str) -> AnswerRow | None:
    return first(connection, AnswerRow, _BY_NAMES, task=task, context=context)


def newest_among(
    connection: Connection, task_id: int, context_ids: Iterable[int]
) -> list[AnswerRow]:
    return [
        answer
        for keys in in_batches(context_ids)
        for answer in fetch(connection, AnswerRow, _NEWEST_AMONG, task_id=task_id, keys=keys)
    ]


def all_newest(connection: Connection, **where: int) -> list[AnswerRow]:
    """The newest answers of a task_id, in a context_id, or not yet `judged`."""
    matches = (answers.c[name] == value for name, value in where.items())
    return fetch(connection, AnswerRow, _ALL.where(*matches, _IS_NEWEST))


def page(
    connection: Connection, task_id: int, context_id: int, before: int, limit: int
) -> list[AnswerRow]:
    """A task's answers in one context, newest first."""
    query = _NEWEST_FIRST.where(answers.c.id < before) if before else _NEWEST_FIRST
    return fetch(connection, AnswerRow, query.limit(limit), task_id=task_id, context_id=context_id)


def save(connection: Connection, answer: AnswerRow) -> None:
    rows.change(connection, answers, answer.id, **{n: getattr(answer, n) for n in _CHANGEABLE})


def changed_after(connection: Connection, task_id: int, context_id: int) -> int:
    """The last rollout from before the latest change that withdrew an answer here, or 0."""
    return connection.scalar(_CHANGED_AFTER, {"task_id": task_id, "context_id": context_id}) or 0


def changes(connection: Connection, answer_id: int) -> Sequence[RowMapping]:
    query = select(answer_changes).filter_by(answer_id=answer_id).order_by(answer_changes.c.id)
    return connection.execute(query).mappings().all()


def contexts_page(
    connection: Connection, task_id: int, after: str | None, limit: int, least_doubt: float
) -> Sequence[Row[int, str]]:
    """The id and name of contexts in use, but for those whose answer is doubted less than this."""
    trusted = exists().where(
        answers.c.task_id == task_id,
        answers.c.context_id == contexts.c.id,
        IS_CURRENT,
        answers.c.doubt < least_doubt,
    )
    query = select(contexts.c.id, contexts.c.name).where(contexts.c.retired_at.is_(None), ~trusted)
    query = query.where(contexts.c.sort_key > sort_key(after or "")).order_by(contexts.c.sort_key)
    return connection.execute(query.limit(limit)).all()


def count_current(connection: Connection) -> Sequence[Row[str, int]]:
    """The name of every task in use, and its number of current answers."""
    count = select(func.count()).where(answers.c.task_id == tasks.c.id, IS_CURRENT)
    query = select(tasks.c.name, count.scalar_subquery()).where(tasks.c.retired_at.is_(None))
    return connection.execute(query).all()


def count_withdrawals(connection: Connection) -> Sequence[Row[str, str, int]]:
    """How often each task's answers have been withdrawn for each cause."""
    cause = answer_changes.c.cause
    query = select(tasks.c.name, cause, func.count()).select_from(answer_changes.join(answers))
    query = query.join(tasks).where(cause.is_not(None)).group_by(tasks.c.name, cause)
    return connection.execute(query).all()


def left_withdrawn(connection: Connection) -> Sequence[Row[str, str]]:
    """The tasks and contexts, both in use, whose withdrawn answer nothing has replaced."""
    query = select(tasks.c.name, contexts.c.name).select_from(answers.join(tasks).join(contexts))
    in_use = tasks.c.retired_at.is_(None), contexts.c.retired_at.is_(None)
    return connection.execute(
        query.where(answers.c.state == "withdrawn", _IS_NEWEST, *in_use)
    ).all()
