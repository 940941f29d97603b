"""Features that come with a worker's report."""

import numpy as np

import evis_migrations
from evis import Client, ContextSpec, Report
from evis_storage.database import Database
from support.kitchens import add_sided_history, call, define, register
from support.servers import TOKEN, serving

SIDES = {f"room-{n}": 1 if n % 2 else -1 for n in range(12)}


def with_sided_history(client):
    define(client, contexts=())
    for name, side in SIDES.items():
        client.put_context(name, ContextSpec(features={"wall": side + len(name) / 100}))
    add_sided_history(client, SIDES, range(-7, 8))


def test_the_first_are_kept_and_a_users_own_are_never_replaced(client):
    define(client, contexts=("bare",))
    client.put_context("described", ContextSpec(features={"mine": 1}))
    worker = register(client)
    for name in ("bare", "described"):
        search = client.start_search("drawer", name)
        for width in (0.5, 0.9):
            report = Report(outcome="failure", features={"width": width})
            client.report(client.lease(worker).id, report)
        client.cancel(search.id)
    assert client.context("bare").features == {"width": 0.5}
    assert client.context("described").features == {"mine": 1}


def test_a_running_search_uses_them_even_if_another_process_took_the_report(postgres):
    url = postgres.new_database()
    evis_migrations.upgrade(database := Database(url))
    database.close()
    with serving(url) as first, serving(url) as second:
        client, other = Client(first, TOKEN), Client(second, TOKEN)
        with_sided_history(client)
        worker = register(client)

        def lead_of_the_right(name, **report):
            """In what history expects, as the first process holds it after its own next step."""
            client.put_context(name)
            search = client.start_search("drawer", name, history=list(SIDES))
            other.report(client.lease(worker).id, Report(outcome="failure", **report))
            client.report(client.lease(worker).id, Report(outcome="failure"))
            found = call(client, "GET", f"/v1/searches/{search.id}/expectation").json()
            client.cancel(search.id)
            sides = np.sign([each["x"] for each in found["candidates"]])
            return np.mean(sides * found["expected_success"])

        assert abs(lead_of_the_right("blind")) < 0.05
        assert lead_of_the_right("right", features={"wall": 1}) > 0.1
        assert lead_of_the_right("left", features={"wall": -1}) < -0.1
