"""Searches where the robot cannot park, with no site to say so."""

import pytest

from evis import NoAnswer
from support.answers import HERE, search
from support.kitchens import add_sided_history, define, work


def nowhere(lease):
    return "infeasible"


def starts(found, outcome="infeasible"):
    return {tuple(t.configuration.values()) for t in found.trials if t.outcome == outcome}


@pytest.mark.parametrize("method", ["evis-bayes", "evis"])
def test_a_search_leaves_a_blocked_half_and_the_next_does_not_go_back(client, method):
    def behind_an_island(lease):
        x = lease.configuration["x"]
        return "infeasible" if x > 0 else "success" if x < -0.25 else "failure"

    sides = {"a": 1, "b": 1, "c": 1, "d": -1}
    define(client, ["kitchen", *sides])
    add_sided_history(client, sides, range(-7, 8))
    first = search(client, behind_an_island, method=method)
    assert first.status == "accepted"
    assert 1 <= first.cost.infeasible <= 5
    client.withdraw(*HERE)
    second = search(client, behind_an_island, method=method)
    assert second.status == "accepted"
    assert not starts(first) & starts(second)


def test_an_unreachable_room_costs_twice_the_budget_once(client):
    define(client)
    client.request_initiation(*HERE, budget=10)
    assert len(work(client, nowhere)) == 20
    with pytest.raises(NoAnswer, match="could not park at 20 starts"):
        client.qualified_pose(*HERE)
    again = search(client, nowhere, max_infeasible=7)
    assert (again.status, again.cost.infeasible, again.queries) == ("abstained", 7, 0)
    assert not starts(again) & starts(client.search(1))


def test_the_floor_is_remembered_whatever_history_is_chosen(sqlite_client):
    define(sqlite_client)
    first, second = (search(sqlite_client, nowhere, history=[], max_infeasible=5) for _ in "12")
    assert len(starts(first) | starts(second)) == 10


def test_parking_failures_in_production_do_not_block_a_pose(sqlite_client):
    define(sqlite_client, candidates=[{"x": 0, "y": 0.5}])
    pose = search(sqlite_client).configuration
    sqlite_client.report_run(*HERE, pose, "infeasible")
    sqlite_client.withdraw(*HERE)
    assert search(sqlite_client).configuration == pose


def test_a_changed_context_forgets_its_floor(sqlite_client):
    define(sqlite_client, candidates=[{"x": 0, "y": 0.5}])
    assert search(sqlite_client, nowhere).cost.infeasible == 1
    assert search(sqlite_client).trials == []
    sqlite_client.context_changed("kitchen")
    assert search(sqlite_client).status == "accepted"
