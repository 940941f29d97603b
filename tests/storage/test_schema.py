"""The migrations build the declared schema, and a database of another age is refused."""

import re
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, text

import evis_migrations
from evis_storage.database import Database, StorageError
from evis_storage.schema import metadata


def checks_and_filters(database):
    """What Alembic's comparison leaves out."""
    with database.read() as connection:
        inspector = inspect(connection)
        return {
            (table, item["name"], re.sub(r"\s+", " ", str(condition)))
            for table in metadata.tables
            for item in (*inspector.get_check_constraints(table), *inspector.get_indexes(table))
            for condition in (item.get("sqltext"), *item.get("dialect_options", {}).values())
        }


def test_migrations_equal_the_models(database_url, request, tmp_path):
    with closing(Database(database_url)) as migrated, migrated.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        twin_url = f"sqlite:///{tmp_path / 'declared.db'}"
        if not migrated.is_sqlite:
            twin_url = request.getfixturevalue("postgres").new_database()
        with closing(Database(twin_url)) as declared:
            metadata.create_all(declared.engine)
            assert checks_and_filters(migrated) == checks_and_filters(declared)


def test_a_file_migrates_by_itself_and_a_server_asks_first(empty_database_url):
    with closing(Database(empty_database_url)) as database:
        if not database.is_sqlite:
            with pytest.raises(StorageError, match="evis db upgrade"):
                evis_migrations.prepare(database)
            evis_migrations.upgrade(database)
        evis_migrations.prepare(database)
        assert set(metadata.tables) < set(inspect(database.engine).get_table_names())


def test_a_newer_database_is_refused(database_url):
    with closing(Database(database_url)) as database:
        with database.write() as connection:
            connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        for step in (evis_migrations.prepare, evis_migrations.upgrade):
            with pytest.raises(StorageError, match="from a newer EVIS"):
                step(database)


def test_many_may_upgrade_at_once(empty_database_url):
    def upgrade(_):
        with closing(Database(empty_database_url)) as database:
            evis_migrations.upgrade(database)
            with database.read() as connection:
                return connection.scalars(text("SELECT * FROM alembic_version")).all()

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(upgrade, range(6))) == [evis_migrations.revisions()[-1:]] * 6


def test_commits_are_synced_to_disk(database_url):
    with closing(Database(database_url)) as database, database.write() as connection:
        query, full = (
            ("PRAGMA synchronous", 2) if database.is_sqlite else ("SHOW synchronous_commit", "on")
        )
        assert connection.scalar(text(query)) == full


@pytest.mark.parametrize("url", ["evis.db", "sqlite://", "sqlite:///:memory:", "mysql://host/db"])
def test_a_url_that_would_lose_data_or_is_unknown_is_refused(url):
    with pytest.raises(StorageError, match=r"sqlite:///evis\.db"):
        Database(url)


def test_a_new_file_opens_while_another_connection_holds_its_write_lock(tmp_path):
    with closing(sqlite3.connect(tmp_path / "evis.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.3, other.commit).start()
        with (
            closing(Database(f"sqlite:///{tmp_path / 'evis.db'}")) as database,
            database.read() as connection,
        ):
            assert connection.scalar(text("PRAGMA journal_mode")) == "wal"
