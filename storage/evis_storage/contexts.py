"""Contexts."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, select

from evis_storage.database import Record, upsert_into
from evis_storage.schema import contexts, cost_sums

# Well under the number of parameters that either database takes in one statement.
_NAMES_AT_ONCE = 5000


def _chunks(names: Collection[str]) -> Iterator[list[str]]:
    ordered = list(names)
    for start in range(0, len(ordered), _NAMES_AT_ONCE):
        yield ordered[start : start + _NAMES_AT_ONCE]


def named(connection: Connection, names: Collection[str]) -> dict[str, Record]:
    """Those of the named contexts that exist."""
    return {
        row.name: row
        for chunk in _chunks(names)
        for row in connection.execute(select(contexts).where(contexts.c.name.in_(chunk)))
    }


def ensure(connection: Connection, names: Collection[str]) -> None:
    """Create, bare, those of the names that do not exist."""
    statement = upsert_into(connection.dialect.name, contexts).on_conflict_do_nothing()
    if names:
        # Sorted, so that two transactions wait for each other's rows in one order.
        bare: list[dict[str, Any]] = [
            {"name": name, "attributes": {}, "features": {}} for name in sorted(names)
        ]
        connection.execute(statement, bare)


def locked(connection: Connection, name: str) -> Record:
    query = select(contexts).where(contexts.c.name == name).with_for_update(key_share=True)
    return connection.execute(query).one()


def page(connection: Connection, after: int, limit: int) -> Sequence[Record]:
    query = select(contexts).where(contexts.c.id > after).order_by(contexts.c.id).limit(limit)
    return connection.execute(query).all()


def features_in_history(connection: Connection, task_id: int) -> dict[int, dict[str, float]]:
    """The features of each context in which the task has run, by context id."""
    used = select(cost_sums.c.name).filter_by(axis="context", task_id=task_id)
    query = select(contexts.c.id, contexts.c.features).where(contexts.c.name.in_(used))
    return {row.id: row.features for row in connection.execute(query)}
