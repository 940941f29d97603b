"""Reading and changing one row by its id, with each statement built once."""

from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, Select, Table, Update, bindparam, insert, select, update

from evis_storage.database import Record


@cache
def _select(table: Table, column: str) -> Select[*tuple[Any, ...]]:
    return select(table).where(table.c[column] == bindparam("key"))


@cache
def _insert(table: Table) -> Insert:
    return insert(table)


@cache
def _update(table: Table) -> Update:
    return update(table).where(table.c.id == bindparam("key"))


def get(connection: Connection, table: Table, key: int | str, by: str = "id") -> Record | None:
    return connection.execute(_select(table, by), {"key": key}).first()


def add(connection: Connection, table: Table, **values: Any) -> Any:
    """Insert a row and return its id."""
    key = connection.execute(_insert(table), values).inserted_primary_key
    assert key is not None
    return key[0]


def add_all(connection: Connection, table: Table, values: list[dict[str, Any]]) -> None:
    if values:
        connection.execute(_insert(table), values)


def change(connection: Connection, table: Table, key: int | str, **values: Any) -> None:
    connection.execute(_update(table), {"key": key, **values})
