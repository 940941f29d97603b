"""A clock that tests can move."""

from datetime import timedelta

import pytest

from evis_service import clock


@pytest.fixture
def move_clock(monkeypatch):
    def move(**step):
        before = clock.now
        monkeypatch.setattr(clock, "now", lambda: before() + timedelta(**step))

    return move
