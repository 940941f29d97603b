"""The cost and coverage queries, against a live service on each database."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import get_args

import pytest

from evis import Report, RolloutRecord, TaskSpec, Timings, WorkerSpec
from evis.models.costs import Sorting
from evis_service import clock
from support.kitchens import TASK, call, define, lease_all, register, work

GROUPINGS = ["task", "context", "method", "worker", "day"]


def run(client, worker, *outcomes, seconds=60):
    for outcome in outcomes:
        lease = client.lease(worker)
        client.report(lease.id, Report(outcome=outcome, timings=Timings(total=seconds)))


def add_history(client, context, *outcomes):
    start = {"x": 0.0, "y": 0.5}
    shared = {"task": "drawer", "context": context, "configuration": start}
    timings = Timings(total=10)
    client.add_rollouts(RolloutRecord(**shared, outcome=o, timings=timings) for o in outcomes)


def test_an_empty_database_has_cost_nothing(client):
    for grouping in GROUPINGS:
        costs = client.costs(grouping, rate=50)
        assert costs.items == []
        assert (costs.total.queries, costs.total.money) == (0, 0)
        assert (costs.total.queries_per_answer, costs.total.saving) == (None, None)
    assert client.cost_by_history() == []


def test_one_search_worked_by_hand(client):
    define(client)
    client.start_search("drawer", "kitchen", method="sobol", confirmations=2)
    discovery = ["infeasible", "failure", "error", "success"]
    qualification = ["success", "infeasible", *["success"] * 4]
    run(client, register(client), *discovery, *qualification, "success", "failure")

    [line] = client.costs("task", rate=120).items
    spent = [line.discovery, line.qualification, line.confirmation, line.infeasible, line.lost]
    assert [part.rollouts for part in spent] == [2, 6, 2, 1, 1]
    assert [part.seconds for part in spent] == [120, 360, 120, 60, 60]
    assert [part.money for part in spent] == [4, 12, 4, 2, 2]
    assert (line.name, line.queries, line.seconds, line.money) == ("drawer", 8, 720, 24)
    assert (line.accepted, line.abstained, line.queries_per_answer) == (1, 0, 8)
    saving = {"budget": 20, "queries": 12, "share": 0.6, "seconds": 720, "money": 24}
    assert line.saving.model_dump() == saving
    assert client.costs("task").total.money is None


def test_every_view_agrees_with_the_searches_and_rollouts(client):
    """Through errors, hand-backs, cancellations and parallel trials that outlive their search."""
    rng = random.Random(6)
    tasks, contexts = ["drawer", "door"], ["a", "b", "c"]
    define(client, contexts)
    client.put_task("door", TaskSpec(**TASK))
    workers = [client.register(WorkerSpec(name=name, tasks=tasks)).id for name in ("w1", "w2")]
    for seed in range(10):
        search = client.start_search(
            rng.choice(tasks),
            rng.choice(contexts),
            method=rng.choice(["sobol", "evis", "evis-fixed"]),
            budget=rng.choice([4, 7]),
            qualification={"m": 2, "n": 3},
            parallelism=rng.choice([1, 3]),
            confirmations=rng.choice([0, 1]),
            seed=seed,
        )
        while leases := lease_all(client, rng.choice(workers)):
            if rng.random() < 0.06:
                client.cancel(search.id)
            for lease in leases:
                ending = rng.choice(["success"] * 6 + ["failure"] * 4 + ["infeasible", "error", ""])
                if ending:
                    timings = Timings(total=rng.uniform(1, 9))
                    client.report(lease.id, Report(outcome=ending, timings=timings))
                else:
                    client.release(lease.id)

    searches = list(client.searches())
    assert {search.status for search in searches} >= {"accepted", "abstained", "cancelled"}
    for task in (None, "door"):
        chosen = [search for search in searches if task in {None, search.task}]
        for grouping in ("task", "context", "method"):
            costs = client.costs(grouping, task)
            assert {line.name for line in costs.items} == {getattr(s, grouping) for s in chosen}
            for line in costs.items:
                check_line(line, [s for s in chosen if getattr(s, grouping) == line.name])
            check_line(costs.total, chosen)
        for grouping in ("worker", "day"):
            costs = client.costs(grouping, task)
            assert sum(line.seconds for line in costs.items) == pytest.approx(costs.total.seconds)
            assert sum(line.queries for line in costs.items) == costs.total.queries
        ended = [search for search in chosen if search.status in {"accepted", "abstained"}]
        assert sum(b.queries for b in client.cost_by_history(task)) == sum(s.queries for s in ended)

    trials = Counter(r.source for r in client.rollouts() if r.purpose == "qualification")
    by_worker = client.costs("worker").items
    assert {line.name: line.qualification.rollouts for line in by_worker} == trials
    assert [line.saving for line in by_worker] == [None, None]


def check_line(line, searches):
    for kind in ("discovery", "qualification", "confirmation", "lost"):
        assert getattr(line, kind).rollouts == sum(getattr(s.cost, kind) for s in searches)
    assert line.seconds == pytest.approx(sum(search.cost.seconds for search in searches))
    statuses = Counter(search.status for search in searches)
    assert (line.accepted, line.abstained) == (statuses["accepted"], statuses["abstained"])
    unspent = sum(s.budget - s.queries for s in searches if s.status in {"accepted", "abstained"})
    assert (line.saving.queries if line.saving else 0) == unspent


def test_a_trial_that_outlives_its_search_takes_back_its_saving(client):
    define(client)
    client.start_search(
        "drawer",
        "kitchen",
        method="sobol",
        budget=10,
        qualification={"m": 1, "n": 3},
        parallelism=3,
    )
    worker = register(client)
    run(client, worker, "success", "failure", "failure")
    first, *needless = lease_all(client, worker)
    for lease in (first, *needless):
        client.report(lease.id, Report(outcome="success"))

    [search] = client.searches()
    assert needless
    assert client.costs().total.saving.queries == 10 - search.queries
    assert [line.saving for line in client.costs("worker").items] == [None]


def test_history_is_kept_apart_from_queries(client):
    define(client, ["kitchen", "old"])
    add_history(client, "old", "success", "failure", "failure", "infeasible")
    assert client.costs("task").items == []

    client.start_collection("drawer", "kitchen", poses=3)
    run(client, register(client), "success", "failure", "infeasible")
    costs = client.costs("context")
    assert [line.name for line in costs.items] == ["kitchen"]
    assert (costs.total.queries, costs.total.seconds) == (0, 180)
    assert (costs.total.collected.rollouts, costs.total.imported.rollouts) == (3, 4)
    assert costs.total.imported.seconds == 40

    client.put_task("unused", TaskSpec(**TASK))
    tasks = call(client, "GET", "/v1/coverage").json()["items"]
    sizes = [(t["name"], t["contexts"], t["rollouts"], t["imported"]) for t in tasks]
    assert sizes == [("drawer", 2, 7, 4), ("unused", 0, 0, 0)]
    contexts = call(client, "GET", "/v1/tasks/drawer/coverage").json()["items"]
    outcomes = [(c["name"], c["successes"], c["failures"], c["infeasible"]) for c in contexts]
    assert outcomes == [("kitchen", 1, 1, 1), ("old", 1, 2, 1)]


def test_cost_is_banded_by_the_history_that_each_search_had(client):
    define(client, ["first", "second"])
    worker = register(client)
    rule = {"method": "evis", "qualification": {"m": 1, "n": 1}, "budget": 6}
    client.start_search("drawer", "first", **rule)
    run(client, worker, "failure", "failure", "failure", "success", "success")
    client.start_search("drawer", "second", **rule)
    run(client, worker, "success", "success")

    bands = client.cost_by_history()
    assert [(b.least_history, b.most_history, b.queries_per_answer) for b in bands] == [
        (0, 0, 5),
        (4, 7, 2),
    ]


def test_days_are_utc_and_come_newest_first(client, monkeypatch):
    define(client)
    client.start_search("drawer", "kitchen", method="sobol")
    worker = register(client)
    evening = datetime.now(UTC).replace(hour=23, minute=59) + timedelta(days=1)
    days = [evening, evening + timedelta(minutes=2), evening + timedelta(minutes=3)]
    for moment in days:
        monkeypatch.setattr(clock, "now", lambda moment=moment: moment)
        run(client, worker, "failure")

    first = call(client, "GET", "/v1/costs?group_by=day&limit=1").json()
    second = call(client, "GET", f"/v1/costs?group_by=day&limit=1&cursor={first['next']}").json()
    lines = [(line["name"], line["queries"]) for line in first["items"] + second["items"]]
    assert lines == [(str(days[1].date()), 2), (str(days[0].date()), 1)]
    assert second["next"] is None


def test_pages_hold_each_name_once_whatever_its_letters(client, monkeypatch):
    names = ["B", "a", "a b", "ab", "Ä", "10", "9", "x'; --", "%_", "台所"]
    define(client, names)
    for name in names:
        client.start_search("drawer", name, method="sobol", qualification=None)
    work(client, lambda _: "success")

    monkeypatch.setattr("evis.limits.PAGE", 3)
    expected = ["%_", "9", "10", "a", "a b", "ab", "B", "x'; --", "Ä", "台所"]
    assert [line.name for line in client.costs("context").items] == expected
    assert [line.name for line in client.costs("context", reverse=True).items] == expected[::-1]
    assert [each.context for each in client.answers("drawer")] == expected


def test_numbers_in_names_are_in_order(client):
    names = ["room", "room-0", "room-02", "room-2", "room-2-b9", "room-2-b10", "room-10", "rooms"]
    define(client, names[::-1])
    for name in names[::-1]:
        add_history(client, name, "success")
        client.put_task(name, TaskSpec(**TASK))
    for path, listed in {"tasks/drawer/coverage": names, "coverage": ["drawer", *names]}.items():
        found = call(client, "GET", f"/v1/{path}?cursor={listed[0]}").json()["items"]
        assert [each["name"] for each in found] == listed[1:]


def test_lines_are_sorted_by_any_measure_across_pages(client, monkeypatch):
    rng, rooms = random.Random(3), [f"room-{number}" for number in range(12)]
    define(client, rooms)
    worker = register(client)
    for room in rooms:
        search = client.start_search("drawer", room, method="sobol", history=[], confirmations=1)
        while not client.search(search.id).settled:
            outcome = rng.choices(["success", "failure", "infeasible"], [6, 3, 1])[0]
            run(client, worker, outcome, seconds=rng.randint(1, 90))
    monkeypatch.setattr("evis.limits.PAGE", 5)
    by_name = client.costs("context").items
    assert {line.accepted for line in by_name} == {0, 1}

    def amount(line, measure):
        value = getattr(line, measure)
        return value.share if measure == "saving" else getattr(value, "rollouts", value)

    for measure, reverse in product(get_args(Sorting)[1:], (False, True)):
        known = [line for line in by_name if amount(line, measure) is not None]
        expected = sorted(known, key=lambda line: amount(line, measure), reverse=not reverse)
        expected += [line for line in by_name if line not in known]
        assert client.costs("context", sort=measure, reverse=reverse).items == expected, measure
    assert client.costs("task", sort="seconds").items == client.costs("task").items
    saved = client.costs_as_csv("context", sort="seconds").splitlines()
    assert saved[1].startswith(f"{max(by_name, key=lambda line: line.seconds).name},")


@pytest.mark.parametrize(
    ("query", "status", "complaint"),
    [
        ("group_by=colour", 422, "'worker'"),
        ("rate=-1", 422, "rate"),
        ("rate=nan", 422, "rate"),
        ("cursor=%00", 422, "cursor"),
        ("sort=colour", 422, "'seconds'"),
        ("sort=seconds&cursor=room-2", 422, "cursor"),
        ("task=door", 404, "'door'"),
    ],
)
def test_a_bad_query_names_its_fault(sqlite_client, query, status, complaint):
    reply = call(sqlite_client, "GET", f"/v1/costs?{query}")
    assert reply.status == status
    assert complaint in reply.json()["detail"]


def test_rules_have_bands_of_their_own_and_a_blocked_room_saves_nothing(client):
    define(client, ["free", "blocked"])
    worker, apart = register(client), {"method": "sobol", "history": []}
    client.start_search("drawer", "free", qualification={"m": 1, "n": 1}, **apart)
    run(client, worker, "success", "success")
    client.start_search("drawer", "blocked", max_infeasible=2, **apart)
    run(client, worker, "infeasible", "infeasible")
    bands = [(band.rule, band.accepted, band.abstained) for band in client.cost_by_history()]
    assert bands == [("1-of-1", 1, 0), ("5-of-6", 0, 1)]
    costs = client.costs("context")
    assert (costs.items[0].name, costs.items[0].saving) == ("blocked", None)
    assert costs.total.saving.queries == 18


def test_a_sample_of_rollouts_comes_from_all_over(client):
    define(client)
    client.add_rollouts(
        RolloutRecord(task="drawer", context="kitchen", configuration={"x": 0, "y": 0.5}, outcome=o)
        for o in ["failure"] * 900 + ["success"] * 100
    )
    page = call(client, "GET", "/v1/rollouts?task=drawer&limit=100&sample=true").json()
    assert (len(page["items"]), page["next"]) == (100, None)
    assert 7 <= sum(each["outcome"] == "success" for each in page["items"]) <= 13
