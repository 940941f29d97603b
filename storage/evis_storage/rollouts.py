"""Store and read rollouts."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Row,
    RowMapping,
    bindparam,
    case,
    exc,
    exists,
    func,
    literal,
    literal_column,
    select,
)

from evis_storage.schema import contexts, imports, rollouts, searches

_HIDDEN = select(imports.c.id).where(imports.c.hidden_until.is_not(None))
# A large import is written and deleted a batch at a time, yet appears and goes all at once.
VISIBLE = rollouts.c.import_id.is_(None) | rollouts.c.import_id.not_in(_HIDDEN)

_OUTCOME_CODE = case(
    (rollouts.c.outcome == literal_column("'failure'"), literal_column("0")),
    (rollouts.c.outcome == literal_column("'success'"), literal_column("1")),
    else_=literal_column("2"),
)
_HISTORY = (
    select(
        rollouts.c.id,
        rollouts.c.context_id,
        _OUTCOME_CODE,
        func.coalesce(rollouts.c.stages_completed, literal_column("-1")),
        rollouts.c.coordinates,
    )
    .where(rollouts.c.task_id == bindparam("task_id"), rollouts.c.id > bindparam("after"))
    .where(rollouts.c.void_id.is_(None), VISIBLE)
    .order_by(rollouts.c.id)
    .limit(bindparam("limit"))
)
_WITH_KEY = select(rollouts.c.id, rollouts.c.outcome, rollouts.c.coordinates).where(
    *(rollouts.c[name] == bindparam(name) for name in ("context_id", "task_id", "key"))
)


def _names(columns: Sequence[str]) -> str:
    return ", ".join(rollouts.c[name].name for name in columns)


def copy_csv(connection: Connection, columns: Sequence[str], text: str) -> None:
    """PostgreSQL's COPY into these columns. The caller holds the lock of the rollouts' task."""
    driver: Any = connection.connection.driver_connection
    statement = f"COPY rollouts ({_names(columns)}) FROM STDIN CSV"
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            copy.write(text)
    except driver.OperationalError as error:
        # As SQLAlchemy would, so that a full disk reads as an outage.
        raise exc.OperationalError(statement, None, error) from error


def insert_rows(connection: Connection, columns: Sequence[str], rows: list[Any]) -> None:
    """SQLite's counterpart of `copy_csv`."""
    marks = ", ".join("?" * len(columns))
    connection.exec_driver_sql(f"INSERT INTO rollouts ({_names(columns)}) VALUES ({marks})", rows)


def history(
    connection: Connection, task_id: int, after: int, limit: int
) -> Sequence[Row[int, int, int, int, str]]:
    """(id, context id, outcome, stages completed or -1, coordinates), in the order stored.

    The outcome is 0 for a failure, 1 for a success and 2 for an infeasible start. Void rollouts
    are left out.
    """
    return connection.execute(_HISTORY, {"task_id": task_id, "after": after, "limit": limit}).all()


def _matching(**filters: int | None) -> list[ColumnElement[bool]]:
    given = {name: key for name, key in filters.items() if key is not None}
    columns: dict[str, ColumnElement[Any]] = {name: rollouts.c[name] for name in given}
    if "task_id" in given and len(given) > 1:
        # Keeps SQLite, which has no statistics, off the task's index: the other is far narrower.
        columns["task_id"] += 0
    return [columns[name] == key for name, key in given.items()]


_NAMED = (
    select(rollouts, contexts.c.name.label("context"))
    .join(contexts)
    .where(VISIBLE)
    .order_by(rollouts.c.id)
)


def page(
    connection: Connection, after: int, limit: int, **filters: int | None
) -> Sequence[RowMapping]:
    """Rollouts with their context's name, filtered on task_id, context_id or search_id."""
    query = _NAMED.where(rollouts.c.id > after, *_matching(**filters))
    return connection.execute(query.limit(limit)).mappings().all()


def sample(connection: Connection, limit: int, **filters: int | None) -> Sequence[RowMapping]:
    """As `page`, but from all over. A hash of the id picks them, so the same ones come again."""
    scattered = (
        rollouts.c.id
        % (2**31 - 1)
        * literal(2_654_435_761, BigInteger)
        % literal(2**32, BigInteger)
    )
    chosen = select(rollouts.c.id).where(*_matching(**filters)).order_by(scattered).limit(limit)
    # Only while an import is hidden is it worth reading the rows, and not their index alone.
    if connection.scalar(_HIDDEN.limit(1)) is not None:
        chosen = chosen.where(VISIBLE)
    query = _NAMED.where(rollouts.c.id.in_(chosen.correlate(None)))
    return connection.execute(query).mappings().all()


def count_in_context(connection: Connection, task_id: int, context_id: int) -> int:
    where = _matching(task_id=task_id, context_id=context_id)
    return connection.execute(select(func.count()).where(*where)).scalar_one()


def last_id(connection: Connection, **where: int) -> int:
    """The id of the newest rollout of a task_id or a context_id, or 0."""
    return connection.scalar(select(func.max(rollouts.c.id)).filter_by(**where)) or 0


def any_by_workers(connection: Connection, **where: int) -> bool:
    """Whether a search or collection has run a rollout of a task_id or in a context_id."""
    searched = select(searches.c.id).filter_by(**where)
    return bool(connection.scalar(select(exists().where(rollouts.c.search_id.in_(searched)))))


def with_key(
    connection: Connection, task_id: int, context_id: int, key: str
) -> Row[int, str, str] | None:
    """The id, outcome and coordinates of the production run that has this key."""
    given = {"task_id": task_id, "context_id": context_id, "key": key}
    return connection.execute(_WITH_KEY, given).first()
