"""Fixtures for real databases and a live service."""

import os
import signal
from contextlib import closing

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def _own_home(tmp_path_factory):
    """No test reads or writes the user's token, outbox or service."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        for name in ("EVIS_URL", "EVIS_TOKEN", "EVIS_DATABASE_URL"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_works():
    """A shell's background job ignores SIGINT, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def postgres():
    from evis_benchmarks.service.processes import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'evis.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def empty_database_url(request, sqlite_url):
    if request.param == "sqlite":
        return sqlite_url
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database_url(empty_database_url):
    """A migrated, empty database of each kind."""
    import evis_migrations
    from evis_storage.database import Database

    with closing(Database(empty_database_url)) as database:
        evis_migrations.upgrade(database)
    return empty_database_url


def _client_of(database_url, monkeypatch):
    from evis import Client
    from support.servers import TOKEN, serving

    with serving(database_url) as url, Client(url, TOKEN) as client:
        monkeypatch.setenv("EVIS_URL", url)
        monkeypatch.setenv("EVIS_TOKEN", TOKEN)
        yield client


@pytest.fixture
def client(database_url, monkeypatch):
    """The admin's client of a live service on each database. EVIS_URL and EVIS_TOKEN are set."""
    yield from _client_of(database_url, monkeypatch)


@pytest.fixture
def sqlite_client(sqlite_url, monkeypatch):
    """As `client`, for tests in which the kind of database plays no part."""
    yield from _client_of(sqlite_url, monkeypatch)
