import pytest

from evis_service.history.imports import importing, isolation


@pytest.fixture
def _in_process(monkeypatch):
    """Spare tests of many imports the start of a process for each."""
    monkeypatch.setattr(importing, "read_apart", lambda job, folder, _: isolation.read(job, folder))
