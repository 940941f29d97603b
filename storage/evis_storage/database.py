"""Connections and transactions.

Every query function in this package takes a `Connection` that `Database` handed out. Whoever
changes a task's history, searches or leases first calls `tasks.lock`: that one row lock orders
all such changes across processes, and makes a task's rollout ids grow in order of commit.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from tenacity import retry, retry_if_exception_message, stop_after_delay, wait_random

from evis_storage import notifications

# What a database that is down, full, locked or out of connections raises.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)

_BUSY_TIMEOUT_SECONDS = 60
_FOREIGN_KEY_VIOLATION = "23503"


class StorageError(Exception):
    """The database cannot be used as asked. The message is written for the user."""


class Removed(Exception):
    """A transaction referred to a row that another one removed meanwhile."""


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in {"postgres", "postgresql"}:
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in {None, "", ":memory:"}:
        return url
    raise StorageError(
        "The database URL must name a file, as sqlite:///evis.db does, "
        "or a server, as postgresql://user@host/evis does."
    )


# Of connections that turn on a new file's log at once, SQLite fails some without waiting.
@retry(
    retry=retry_if_exception_message(match="database is locked"),
    wait=wait_random(0, 0.05),
    stop=stop_after_delay(_BUSY_TIMEOUT_SECONDS),
    reraise=True,
)
def _configure(connection: sqlite3.Connection, _: object) -> None:
    # FULL syncs the log at each commit; NORMAL can lose the last ones in a power cut.
    durable = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON")
    # In the default 2 MB, a batch of an import writes each page of an index several times.
    for pragma in (*durable, "cache_size=-16000"):
        connection.execute(f"PRAGMA {pragma}")


def upsert_into(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


class Database:
    """One SQLite file or PostgreSQL database. Threads may share it."""

    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        # Transactions are begun by hand below, which spares a lone read two round trips.
        self.engine = create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",
            pool_size=8,
            max_overflow=12,
            pool_use_lifo=True,
            hide_parameters=True,
            connect_args=(
                {"timeout": _BUSY_TIMEOUT_SECONDS}
                if self.is_sqlite
                else {"connect_timeout": 5, "tcp_user_timeout": 30_000}
            ),
        )
        self.has_failed_to_write = False
        self.on_notification: Callable[[str], None] = lambda topic: None
        # SQLite's own lock keeps writers apart, but they wait for it by sleeping. This queues them.
        self._turn: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            self._turn = threading.Lock()
            event.listen(self.engine, "connect", _configure)

    def read(self) -> Connection:
        """A connection on which each statement sees what is committed when it starts."""
        return self.engine.connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection on which all statements see the same moment."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
            )
            yield connection
            # A rollback would make psycopg forget its prepared statements.
            connection.commit()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, or undone if it raises."""
        with self.engine.connect() as connection, self._turn:
            topics = notifications.begin(connection)
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            try:
                yield connection
                if topics and not self.is_sqlite:
                    notifications.broadcast(connection, topics)
                connection.commit()
            except BaseException as error:
                self.has_failed_to_write |= isinstance(error, OUTAGES)
                connection.rollback()
                # After a failed commit SQLAlchemy sends no rollback, but SQLite may need one.
                if not connection.invalidated:
                    connection.connection.rollback()
                if (
                    getattr(getattr(error, "orig", error), "sqlstate", None)
                    == _FOREIGN_KEY_VIOLATION
                ):
                    raise Removed from error
                raise
        for topic in topics:
            self.on_notification(topic)

    def close(self) -> None:
        self.engine.dispose()
