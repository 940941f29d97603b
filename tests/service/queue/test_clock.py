"""The service's clock steps back an hour."""

from contextlib import closing

from evis_service.queue import retries
from evis_storage.database import Database
from support.kitchens import define, register


def test_no_cost_is_negative(sqlite_client, move_clock):
    define(sqlite_client)
    sqlite_client.start_search("drawer", "kitchen")
    lease = sqlite_client.lease(register(sqlite_client))
    move_clock(hours=-1)
    sqlite_client.release(lease.id)
    assert 0 <= sqlite_client.costs().total.seconds < 60


def test_a_dead_workers_lease_lasts_no_longer(client, database_url, move_clock):
    define(client)
    client.start_search("drawer", "kitchen")
    lease, other = client.lease(register(client)), register(client, "other")
    with closing(Database(database_url)) as database:
        move_clock(hours=-1)
        retries.expire_overdue(database)
        assert client.lease(other) is None
        move_clock(seconds=61)
        retries.expire_overdue(database)
    assert client.lease(other).seed == lease.seed
    assert {each.name: each.health for each in client.workers()}["robot"] == "lost"
