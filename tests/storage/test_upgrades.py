"""A populated database of every released schema upgrades whole, and its search goes on."""

import gzip
import json
import sqlite3
from contextlib import closing

import psycopg
import pytest

import evis_migrations
from evis import Client, Refused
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
    # Python's sums differ in their last digit between versions.
    return then if isinstance(then, float) and now == pytest.approx(then, rel=1e-12) else now


def load(database, url, revision):
    """Fill an empty database from a saved one, and return what that one showed its users."""
    kind = "sqlite" if database.is_sqlite else "postgres"
    saved = json.loads(gzip.decompress((RELEASED / f"{revision}-{kind}.json.gz").read_bytes()))
    if database.is_sqlite:
        with closing(sqlite3.connect(database.url.database)) as connection:
            connection.executescript(saved["sql"])
    else:
        with psycopg.connect(url) as connection:
            connection.execute(saved["sql"])
    return saved["contents"]


@pytest.mark.parametrize("revision", evis_migrations.revisions())
def test_a_released_database_upgrades_and_resumes(revision, empty_database_url):
    with closing(Database(empty_database_url)) as database:
        saved = load(database, empty_database_url, revision)
        evis_migrations.upgrade(database)

        with serving(empty_database_url) as address:
            client = Client(address, TOKEN)
            assert as_much_as(contents(client), saved) == saved
            [band] = client.cost_by_history()
            assert (band.rule, band.accepted, band.queries) == (
                "5-of-6",
                1,
                client.search(2).queries,
            )
            [running] = client.searches(status="running")
            filmed = next(t for t in client.search(running.id - 1).trials if t.has_video)
            assert client.video(filmed.rollout) == VIDEO

            retries.expire_overdue(database)
            work(client, lambda lease: "success")
            assert client.search(running.id).status == "accepted"
            assert client.search(running.id).queries == 6
            assert client.costs().total.queries == sum(each.queries for each in client.searches())


def test_a_log_imported_by_the_first_release_is_known_again(sqlite_url, tmp_path):
    log = "context,x,y,outcome\nold,0.1,0.5,1\nold,0.6,0.9,0\nold,-0.6,0.4,infeasible\n"
    (tmp_path / "history.csv").write_text(log + "old,0.1,0.5,1\n")
    (tmp_path / "copy.csv").write_text(log)
    with closing(Database(sqlite_url)) as database:
        load(database, sqlite_url, "0001")
    with serving(sqlite_url) as address:
        client = Client(address, TOKEN)
        report = client.import_file(tmp_path / "history.csv", "drawer")
        assert (report.stored, report.already_stored) == (1, 3)
        with pytest.raises(Refused, match="3 of its 3 rollouts are also in"):
            client.import_file(tmp_path / "copy.csv", "drawer")


def test_infeasible_discoveries_become_a_cost_of_their_own(empty_database_url):
    with closing(Database(empty_database_url)) as database:
        load(database, empty_database_url, "0003")
        with database.write() as connection:
            for statement in (
                "UPDATE searches SET infeasible_rollouts = 1",
                "UPDATE cost_sums SET discovery_seconds = 100 WHERE discovery > 0",
                "UPDATE rollouts SET outcome = 'infeasible', total_seconds = 30 WHERE id = "
                "(SELECT min(id) FROM rollouts WHERE purpose = 'discovery')",
            ):
                connection.exec_driver_sql(statement)
        evis_migrations.upgrade(database)
    with serving(empty_database_url) as address:
        for view in ("task", "context", "method", "worker", "day"):
            [line] = (c for c in Client(address, TOKEN).costs(view).items if c.infeasible.rollouts)
            seconds = line.infeasible.seconds, line.discovery.seconds
            assert (line.infeasible.rollouts, *seconds) == (1, 30, 70)


def test_a_search_that_could_not_park_is_no_longer_a_saving(empty_database_url):
    with closing(Database(empty_database_url)) as database:
        load(database, empty_database_url, "0004")
        with database.write() as connection:
            connection.exec_driver_sql(
                "UPDATE searches SET status = 'abstained', reason = 'The robot could not park.', "
                "answer = NULL WHERE status = 'accepted'"
            )
        evis_migrations.upgrade(database)
    with serving(empty_database_url) as address:
        for view in ("task", "context", "method", "day"):
            lines = Client(address, TOKEN).costs(view).items
            assert [line.saving.queries for line in lines if line.saving] == [0]


def test_stored_names_are_ordered_as_new_ones_are(empty_database_url):
    with closing(Database(empty_database_url)) as database:
        load(database, empty_database_url, "0004")
        with database.write() as connection:
            connection.exec_driver_sql("UPDATE contexts SET name = 'Room-010' WHERE name = 'old'")
        evis_migrations.upgrade(database)
    with serving(empty_database_url) as address:
        client = Client(address, TOKEN)
        for name in ("room-11", "room-9"):
            client.put_context(name)
        names = [each.context for each in client.answers("drawer")]
        assert names == ["kitchen", "room-9", "Room-010", "room-11", "solved"]


LATER_FAILURE = """
    INSERT INTO rollouts (task_id, context_id, coordinates, outcome, purpose, created_at)
    SELECT task_id, context_id, coordinates, 'failure', 'history', created_at
    FROM rollouts WHERE purpose = 'confirmation'
"""
OUT_OF_RANGE = """
    UPDATE searches SET answer = '{"x": 5, "y": 0.5}' WHERE status = 'accepted'
"""


@pytest.mark.parametrize(
    ("statements", "state", "cause"),
    [
        ([LATER_FAILURE] * 2, "current", None),
        ([LATER_FAILURE] * 15, "withdrawn", "refuted"),
        ([OUT_OF_RANGE], "withdrawn", "outside"),
    ],
)
def test_an_answer_of_schema_0001_stays_unless_what_is_stored_refutes_it(
    empty_database_url, statements, state, cause
):
    with closing(Database(empty_database_url)) as database:
        load(database, empty_database_url, "0001")
        with database.write() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)
        evis_migrations.upgrade(database)
    for _ in range(2):
        with serving(empty_database_url) as address:
            [answer] = Client(address, TOKEN).answers_in("drawer", "solved")
        assert (answer.state, answer.cause) == (state, cause)


def edited_under_a_lease(database, names):
    """As schema 0001 left a task whose dimensions changed while a cancelled search had a lease."""
    space = [{"name": name, "low": -1, "high": 1, "unit": "m"} for name in names]
    was = [axis for name in "xy" for axis in space if axis["name"] == name]
    pool = "INSERT INTO pools VALUES ({}, '{}', '{}', FALSE)".format
    statements = (
        pool(90, json.dumps(was), [[0.1, 0.9]]),
        pool(91, json.dumps(space), [[0.5] * len(names)]),
        "INSERT INTO tasks VALUES (90, 'edited', 'p', '[\"open\"]', '{}', 91, 0)",
        """INSERT INTO searches (id, task_id, context_id, pool_id, method, budget, seed,
            first_trial_seed, status, created_at) VALUES (90, 90, 1, 90, 'sobol', 20, 0, 0,
            'cancelled', CURRENT_TIMESTAMP)""",
        """INSERT INTO rollouts (id, task_id, context_id, search_id, coordinates, outcome, purpose,
            created_at) VALUES (900, 90, 1, 90, '[0.1,0.9]', 'success', 'discovery',
            CURRENT_TIMESTAMP)""",
        """INSERT INTO trials (id, search_id, number, task_id, priority, candidate, purpose, reason,
            state, outcome, rollout_id) VALUES (900, 90, 0, 90, 0, 0, 'discovery', '', 'done',
            'success', 900)""",
    )
    with database.write() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


@pytest.mark.parametrize(("names", "owner"), [("yx", "edited"), ("xyz", "edited (before edit 90)")])
def test_a_task_that_was_edited_under_a_lease_works_again(
    empty_database_url, tmp_path, names, owner
):
    with closing(Database(empty_database_url)) as database:
        load(database, empty_database_url, "0001")
        edited_under_a_lease(database, names)
        evis_migrations.upgrade(database)
    with serving(empty_database_url) as address:
        client = Client(address, TOKEN)
        *_, rollout = client.rollouts()
        assert (rollout.task, rollout.configuration) == (owner, {"x": 0.1, "y": 0.9})
        assert client.search(90).trials[0].configuration == rollout.configuration
        client.export("edited", tmp_path / "all.csv")
        assert client.start_search("edited", "kitchen").status == "running"
