"""Workers that fail, are killed, leave and start again can be told apart."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from evis import Report
from evis_service.queue import workers
from support.kitchens import define, register


def health(client):
    return sorted((each.name, each.health) for each in client.workers())


def test_a_worker_is_failing_from_an_error_until_its_next_result(client):
    define(client)
    search, worker = client.start_search("drawer", "kitchen"), register(client)
    lease = client.lease(worker)
    [busy] = client.workers()
    assert (busy.health, busy.running.search, busy.running.context) == (
        "busy",
        search.id,
        "kitchen",
    )
    client.report(lease.id, Report(outcome="error", message="jammed"))
    assert health(client) == [("robot", "failing")]
    lease = client.lease(worker)
    assert health(client) == [("robot", "failing")]
    client.report(lease.id, Report(outcome="failure"))
    assert health(client) == [("robot", "idle")]


def test_killed_and_stopped_differ_within_a_minute_and_a_restart_takes_the_row(client, move_clock):
    define(client)
    client.start_search("drawer", "kitchen", method="sobol")
    client.lease(register(client, "slow", lease_seconds=600))
    twin = register(client, "killed")
    register(client, "killed")
    client.retire(register(client, "left"))
    move_clock(seconds=55)
    client.lease(twin)
    expected = [("killed", "idle"), ("killed", "lost"), ("left", "stopped"), ("slow", "busy")]
    assert health(client) == expected
    for name in ("killed", "left"):
        register(client, name)
    assert health(client) == [("killed", "idle")] * 2 + [("left", "idle"), ("slow", "busy")]


def test_a_worker_in_a_long_poll_is_heard_all_the_while(sqlite_client, monkeypatch):
    monkeypatch.setattr(workers, "PRESENCE_SECONDS", 0.1)
    monkeypatch.setattr(workers, "SEEN_EVERY", timedelta(0))
    define(sqlite_client)
    worker = register(sqlite_client)
    with ThreadPoolExecutor(1) as thread:
        waiting, seen = thread.submit(sqlite_client.lease, worker, wait=60), set()
        while len(seen) < 5 and not waiting.done():
            seen.add(next(sqlite_client.workers()).last_seen_at)
            time.sleep(0.05)
        sqlite_client.start_search("drawer", "kitchen")
    assert (len(seen), waiting.result().context) == (5, "kitchen")
