"""Real EVIS services for tests."""

from contextlib import contextmanager

from evis_service.server import Server
from evis_service.settings import Settings

TOKEN = "test-admin-token"


@contextmanager
def serving(database_url, **settings):
    """A live service in a thread. Yields its URL."""
    server = Server(Settings(database_url, TOKEN, **settings), "127.0.0.1", 0)
    with server.in_background():
        yield server.url
