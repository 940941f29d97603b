"""Searches learn from linked tasks, and from the searches that run beside them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from evis import Client, Refused, Report, RolloutRecord, TaskSpec, WorkerSpec
from evis_benchmarks.search.together import search_all
from evis_workers.runners.recordings import read_recording, shipped_recordings
from support.kitchens import SPACE, TASK, add_sided_history, call, define, work
from support.servers import TOKEN, serving

TENTHS = range(-7, 8)


def put(client, name, **changes):
    return client.put_task(name, TaskSpec(**TASK | {"policy": name} | changes))


def first_x(search):
    return search.trials[0].configuration["x"]


@pytest.mark.parametrize("side", [-1, 1])
def test_a_linked_task_guides_whatever_its_order_of_dimensions_and_its_stages(client, side):
    define(client, ["kitchen", "a", "b"])
    add_sided_history(client, {"a": side, "b": side}, TENTHS)
    put(client, "v2", learns_from=["drawer"], space=SPACE[::-1], stages=["reach", "pull"])
    search = client.start_search("v2", "kitchen")
    assert first_x(search) * side > 0.2
    assert (search.history_size, search.learned_from[0].rollouts) == (30, 30)
    assert client.start_search("v2", "kitchen", history=["a"]).history_size == 15
    assert not list(client.rollouts("v2"))


def test_links_stay_when_left_out_and_are_not_exported(client, tmp_path):
    define(client)
    put(client, "v2", learns_from=["drawer"])
    assert put(client, "v2").learns_from == ["drawer"]
    run = {"configuration": {"x": 0, "y": 0.5}, "outcome": "success"}
    client.add_rollouts([RolloutRecord(task="v2", context="kitchen", **run)])
    client.export("v2", tmp_path / "v2.csv")
    assert "learns_from" not in (tmp_path / "v2.csv").read_text()
    assert put(client, "v2", learns_from=[]).learns_from is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learns_from": ["v2"]}, "itself"),
        ({"learns_from": ["drawr"]}, "no such task"),
        ({"learns_from": ["drawer"] * 2}, "'drawer'"),
        ({"learns_from": list("abcdefghi")}, "at most 8"),
        ({"learns_from": ["drawer"], "space": SPACE[:1]}, "that task's are x (m), y (m)"),
        ({"learns_from": ["drawer"], "space": [a | {"unit": "cm"} for a in SPACE]}, "x (cm)"),
    ],
)
def test_a_link_that_cannot_work_is_refused(sqlite_client, changes, message):
    define(sqlite_client)
    reply = call(sqlite_client, "PUT", "/v1/tasks/v2", TASK | changes)
    assert reply.status == 422
    assert message in reply.json()["detail"]


def test_a_linked_task_that_changed_its_dimensions_while_empty_is_passed_over(sqlite_client):
    define(sqlite_client)
    put(sqlite_client, "v2", learns_from=["drawer"])
    define(sqlite_client, space=SPACE[:1])
    assert sqlite_client.start_search("v2", "kitchen").learned_from == []


def test_voiding_a_linked_tasks_rollouts_reaches_a_running_search(client):
    define(client, ["kitchen", "a"])
    old = client.start_search("drawer", "a")
    work(client)
    put(client, "v2", learns_from=["drawer"])
    search = client.start_search("v2", "kitchen")
    address = f"/v1/searches/{search.id}/expectation"
    before = call(client, "GET", address).json()
    client.void(search=old.id)
    assert call(client, "GET", address).json() != before


def test_the_old_answer_is_not_tried_first_in_a_context_that_has_changed(sqlite_client):
    define(sqlite_client)
    sqlite_client.start_search("drawer", "kitchen")
    work(sqlite_client)
    put(sqlite_client, "v2", learns_from=["drawer"])
    tried = sqlite_client.start_search("v2", "kitchen").trials[0]
    assert tried.configuration == sqlite_client.initiation("drawer", "kitchen").configuration
    sqlite_client.context_changed("kitchen")
    assert sqlite_client.start_search("v2", "kitchen").history_size == 0


def test_twenty_callers_make_one_next_version(client):
    define(client)
    with ThreadPoolExecutor(20) as threads:
        made = list(threads.map(lambda _: client.next_task("drawer", "v2", "p2"), range(20)))
    assert made == [client.task("v2")] * 20
    assert client.next_task("v2", "v3", "p3").learns_from == ["v2", "drawer"]
    with pytest.raises(Refused, match="There is a task 'v2' already"):
        client.next_task("drawer", "v2", "another")
    with pytest.raises(Refused, match="already for the policy"):
        client.next_task("drawer", "v4", TASK["policy"])


def test_an_adaptive_answer_is_watched_and_not_given_to_one_who_asks_for_5_of_6(client):
    define(client, ["kitchen", *"abcdefgh"])
    add_sided_history(client, dict.fromkeys("abcdefgh", 1), [*TENTHS] * 3)
    search = client.request_initiation("drawer", "kitchen", qualification="adaptive")
    work(client, lambda lease: "success")
    answer = client.request_initiation("drawer", "kitchen", qualification="adaptive")
    assert (answer.search, answer.qualification, answer.standard) == (search.id, "adaptive", 0.8)
    assert answer.evidence.trials < 3
    assert answer.evidence.chance_reliable >= 0.93 > 0.2 > answer.evidence.lower_bound
    assert client.request_initiation("drawer", "kitchen").status == "running"
    for _ in range(6):
        receipt = client.report_run("drawer", "kitchen", answer.configuration, False)
    assert receipt.answer.cause == "refuted"


def narrow(lease):
    return "success" if lease.configuration["x"] > 0.45 else "failure"


def test_a_waiting_search_begins_with_what_the_one_before_it_found(client):
    define(client, "abc")
    ids = [client.start_search("drawer", name, budget=40).id for name in "abc"]
    work(client, narrow)
    searches = [client.search(each) for each in ids]
    assert searches[0].queries > 6
    assert [each.queries for each in searches[1:]] == [6, 6]
    assert [each.history_size for each in searches] == [
        0,
        searches[0].queries,
        searches[0].queries + 6,
    ]


def test_a_search_that_is_told_which_contexts_to_learn_from_keeps_to_them(sqlite_client):
    define(sqlite_client, "abc")
    sqlite_client.start_search("drawer", "a")
    search = sqlite_client.start_search("drawer", "b", history=["c"])
    work(sqlite_client, narrow)
    assert sqlite_client.search(search.id).history_size == 0


def test_searches_that_share_go_the_same_way_when_the_service_keeps_restarting(tmp_path):
    def tried(name, restarts):
        url, poses = f"sqlite:///{tmp_path / name}", []
        with serving(url) as address:
            define(client := Client(address, TOKEN), "abc")
            put(client, "v2", learns_from=["drawer"])
            add_sided_history(client, {"a": -1}, TENTHS)
            for context in "abc":
                client.start_search("v2", context, budget=30)
            workers = [client.register(WorkerSpec(name=n, tasks=["v2"])).id for n in "uvw"]
        for _ in range(restarts):
            with serving(url) as address:
                client = Client(address, TOKEN)
                for _ in range(6 // restarts):
                    for lease in filter(None, [client.lease(worker) for worker in workers]):
                        client.report(lease.id, Report(outcome=narrow(lease)))
                        poses.append((lease.context, lease.configuration))
                sizes = [each.history_size for each in client.searches()]
        return poses, sizes

    steady = tried("steady.db", 1)
    assert steady == tried("restarted.db", 6)
    assert min(steady[1]) > 15


def test_searches_started_together_cost_about_as_much_as_one_at_a_time(sqlite_client):
    recording = read_recording(shipped_recordings()["open-drawer-ik"])
    alone, together = (
        search_all(sqlite_client, recording, f"t{fleet}", fleet, 0, together=fleet > 1)
        for fleet in (1, 4)
    )
    assert sum(s.status == "accepted" for s in together) >= 27
    assert sum(s.queries for s in together) < 1.2 * sum(s.queries for s in alone)


def test_a_waiting_search_shows_the_weight_that_it_came_to_use(sqlite_client):
    define(sqlite_client, "abc")
    add_sided_history(sqlite_client, {"c": -1}, TENTHS)
    put(sqlite_client, "v2", learns_from=["drawer"])
    _, second = (sqlite_client.start_search("v2", context, budget=40) for context in "ab")
    work(sqlite_client, narrow, sqlite_client.register(WorkerSpec(name="w", tasks=["v2"])).id)
    assert sqlite_client.search(second.id).learned_from[0].weight < second.learned_from[0].weight
