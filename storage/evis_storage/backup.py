"""Copy a database while it is in use, and bring a copy back."""

import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import inspect

from evis_storage.database import Database, StorageError


def back_up(database: Database, file: Path) -> None:
    """Write one consistent moment of the database to a new file, which appears only when whole."""
    if file.exists():
        raise StorageError(f"{file} exists, and a backup never overwrites: name a new file.")
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder) / "backup"
        if database.is_sqlite:
            _copy_sqlite(Path(str(database.url.database)), draft)
        else:
            _run_postgres_tool(database, "pg_dump", "--format=custom", f"--file={draft}")
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(file)


def restore(database: Database, file: Path) -> None:
    """Fill an empty database from a backup of the same kind of database."""
    with database.read() as connection:
        if inspect(connection).get_table_names():
            raise StorageError("The database has tables. Restore into a new, empty one.")
    database.close()
    if database.is_sqlite:
        _copy_sqlite(file, Path(str(database.url.database)))
    else:
        options = ("--single-transaction", "--no-owner", "--no-privileges")
        _run_postgres_tool(database, "pg_restore", *options, str(file.resolve()))


def _copy_sqlite(source: Path, target: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=rw", uri=True)) as origin,
            closing(sqlite3.connect(target)) as copy,
        ):
            origin.backup(copy)
    except sqlite3.DatabaseError as error:
        raise StorageError(f"Could not copy {source} as an SQLite database: {error}") from error


def _run_postgres_tool(database: Database, tool: str, *arguments: str) -> None:
    # The password goes by the environment, since any user can read a command line.
    url = database.url.set(drivername="postgresql")._replace(password=None)
    secret = {"PGPASSWORD": database.url.password} if database.url.password else {}
    command = [tool, "--no-password", f"--dbname={url.render_as_string()}", *arguments]
    try:
        subprocess.run(command, env=os.environ | secret, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise StorageError(f"{tool} is not on PATH: install PostgreSQL's client tools.") from None
    except subprocess.CalledProcessError as error:
        raise StorageError(f"{tool} failed: {error.stderr.strip()}") from None
