"""The cost and coverage views: sums over `cost_sums`, a page at a time."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from sqlalchemy import ColumnElement, Connection, Double, RowMapping, cast, func, select

from evis_storage.answers import IS_CURRENT
from evis_storage.cost_sums import SPENT_COLUMNS
from evis_storage.names import sort_key
from evis_storage.rows import Query
from evis_storage.schema import answers, cost_sums, pools, tasks

# PostgreSQL sums integers as decimals.
_SUMS = [
    cast(func.coalesce(func.sum(amount), 0), amount.type).label(amount.name)
    for amount in (
        *(column for column in cost_sums.c if column.server_default is not None),
        (cost_sums.c.successes + cost_sums.c.failures + cost_sums.c.infeasible).label("rollouts"),
    )
]
# Every event is on this axis, which has the fewest rows.
_WHOLE = "method"


def _sum(*columns: str) -> ColumnElement[float]:
    return cast(func.sum(reduce(add, (cost_sums.c[column] for column in columns))), Double)


_QUERIES = _sum("discovery", "qualification")
_MEASURES = {
    "queries": _QUERIES,
    **{kind: _sum(column) for kind, column in SPENT_COLUMNS.items()},
    "seconds": _sum(*(f"{column}_seconds" for column in SPENT_COLUMNS.values())),
    "accepted": _sum("accepted"),
    "queries_per_answer": _QUERIES / func.nullif(_sum("accepted"), 0),
    "saving": _sum("finished_budget") / func.nullif(_sum("finished_queries"), 0),
}


def total(connection: Connection, task_id: int | None) -> RowMapping:
    return connection.execute(select(*_SUMS).where(*_on(_WHOLE, task_id))).mappings().one()


def spending(
    connection: Connection,
    group_by: str,
    task_id: int | None,
    after: str | None,
    limit: int | None,
    reverse: bool,
) -> Sequence[RowMapping]:
    """Sums for the names past ``after`` that workers spent anything on. Days run backwards."""
    if group_by == "task":
        query = _past(_spent(group_by, task_id), tasks.c.sort_key, after, limit, reverse)
        return connection.execute(query).mappings().all()
    backwards = reverse != (group_by == "day")
    return _page(connection, group_by, task_id, after, limit, backwards, cost_sums.c.spent)


def ranked_spending(
    connection: Connection,
    group_by: str,
    task_id: int | None,
    measure: str,
    skip: int,
    limit: int | None,
    reverse: bool,
) -> Sequence[RowMapping]:
    """The same sums, those with the most of a measure first. It reads every line of the view."""
    table = tasks if group_by == "task" else cost_sums
    amount = _MEASURES[measure].asc() if reverse else _MEASURES[measure].desc()
    lines = _spent(group_by, task_id)
    order = amount.nulls_last(), func.min(table.c.sort_key)
    # Summing one measure to choose the page is far quicker than summing every column.
    page = lines.with_only_columns(table.c.name).order_by(*order).offset(skip).limit(limit)
    query = lines.where(table.c.name.in_(page.correlate(None))).order_by(*order)
    return connection.execute(query).mappings().all()


def _spent(group_by: str, task_id: int | None) -> Query:
    if group_by == "task":
        query = select(tasks.c.name, *_SUMS).join_from(cost_sums, tasks).group_by(tasks.c.id)
    else:
        query = select(cost_sums.c.name, *_SUMS).group_by(cost_sums.c.name)
    axis = _WHOLE if group_by == "task" else group_by
    return query.where(*_on(axis, task_id)).having(func.count().filter(cost_sums.c.spent) > 0)


def history_bands(connection: Connection, task_id: int | None) -> Sequence[RowMapping]:
    """Sums of ended searches, named by method, bit length of the history's size, and rule."""
    name = cost_sums.c.name
    query = select(name, *_SUMS).where(*_on("history", task_id)).group_by(name).order_by(name)
    return connection.execute(query).mappings().all()


def context_coverage(
    connection: Connection, task_id: int, after: str | None, limit: int
) -> Sequence[RowMapping]:
    return _page(connection, "context", task_id, after, limit)


def task_coverage(connection: Connection, after: str | None, limit: int) -> Sequence[RowMapping]:
    """Each task with its sums and its number of contexts, tasks without rollouts included."""
    sums = select(cost_sums.c.task_id, *_SUMS).where(*_on(_WHOLE, None))
    by_task = sums.group_by(cost_sums.c.task_id).subquery()
    names = (
        select(cost_sums.c.name)
        .where(cost_sums.c.axis == "context", cost_sums.c.task_id == tasks.c.id)
        .distinct()
        .correlate(tasks)
        .subquery()
    )
    query = (
        select(
            tasks.c.name,
            tasks.c.policy,
            tasks.c.stages,
            pools.c.space,
            select(func.count()).select_from(names).scalar_subquery().label("contexts"),
            select(func.count())
            .where(answers.c.task_id == tasks.c.id, IS_CURRENT)
            .scalar_subquery()
            .label("answers"),
            tasks.c.retired_at,
            *(func.coalesce(by_task.c[column.name], 0).label(column.name) for column in _SUMS),
        )
        .join_from(tasks, pools)
        .outerjoin(by_task, by_task.c.task_id == tasks.c.id)
    )
    return connection.execute(_past(query, tasks.c.sort_key, after, limit)).mappings().all()


def _on(axis: str, task_id: int | None) -> list[ColumnElement[bool]]:
    of_task = [] if task_id is None else [cost_sums.c.task_id == task_id]
    return [cost_sums.c.axis == axis, *of_task]


def _past(
    query: Query,
    key: ColumnElement[str],
    after: str | None,
    limit: int | None,
    backwards: bool = False,
) -> Query:
    if after is not None:
        query = query.where(key < sort_key(after) if backwards else key > sort_key(after))
    return query.order_by(key.desc() if backwards else key).limit(limit)


def _page(
    connection: Connection,
    axis: str,
    task_id: int | None,
    after: str | None,
    limit: int | None,
    backwards: bool = False,
    *conditions: ColumnElement[bool],
) -> Sequence[RowMapping]:
    """The page's names come from an index alone, and only their rows are summed."""
    key = cost_sums.c.sort_key
    keys = select(key).where(*_on(axis, task_id), *conditions).distinct()
    page = _past(keys, key, after, limit, backwards).correlate(None)
    query = select(cost_sums.c.name, *_SUMS).where(*_on(axis, task_id), key.in_(page))
    query = _past(query.group_by(key, cost_sums.c.name), key, None, limit, backwards)
    return connection.execute(query).mappings().all()
