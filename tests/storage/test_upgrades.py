"""A populated database of every released schema upgrades whole, and its search goes on."""

import gzip
import json
import sqlite3
from contextlib import closing

import psycopg
import pytest

import evis_migrations
from evis import Client
from evis_service.queue import retries
from evis_storage.database import Database
from support.kitchens import work
from support.releases import RELEASED, VIDEO, contents
from support.servers import TOKEN, serving


def as_much_as(now, then):
    """``now`` without the fields that were added since ``then``."""
    if isinstance(then, dict):
        return {key: as_much_as(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [as_much_as(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.mark.parametrize("revision", evis_migrations.revisions())
def test_a_released_database_upgrades_and_resumes(revision, empty_database_url):
    with closing(Database(empty_database_url)) as database:
        kind = "sqlite" if database.is_sqlite else "postgres"
        saved = json.loads(gzip.decompress((RELEASED / f"{revision}-{kind}.json.gz").read_bytes()))
        if database.is_sqlite:
            with closing(sqlite3.connect(database.url.database)) as connection:
                connection.executescript(saved["sql"])
        else:
            with psycopg.connect(empty_database_url) as connection:
                connection.execute(saved["sql"])
        evis_migrations.upgrade(database)

        with serving(empty_database_url) as address:
            client = Client(address, TOKEN)
            assert as_much_as(contents(client), saved["contents"]) == saved["contents"]
            [running] = client.searches(status="running")
            filmed = next(t for t in client.search(running.id - 1).trials if t.has_video)
            assert client.video(filmed.rollout) == VIDEO

            retries.expire_overdue(database)
            work(client, lambda lease: "success")
            assert client.search(running.id).status == "accepted"
            assert client.search(running.id).queries == 6
            assert client.costs().total.queries == sum(each.queries for each in client.searches())
