import pytest

from evis_service.history.imports import conversion, importing


@pytest.fixture
def _in_process(monkeypatch):
    """Spare tests of many imports the start of a process for each."""
    monkeypatch.setattr(importing, "convert_apart", lambda job, *_: conversion.convert(job))
