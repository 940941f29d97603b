"""Angles that wrap, dimensions that step or are fixed, and candidates that differ by rounding."""

import math

import pytest

from evis import NotFound, Refused, RolloutRecord
from support.answers import HERE, fail, search
from support.history import saved
from support.kitchens import SPACE, call, define

CIRCLE = {"name": "yaw", "low": -3.1416, "high": 3.1416, "unit": "rad"}
SHELF = {"name": "shelf", "low": 1, "high": 3, "step": 1}


def headings(client):
    return [each.configuration["yaw"] for each in client.rollouts()]


def test_headings_fold_into_the_range_by_every_way_in(sqlite_client, tmp_path):
    define(sqlite_client, space=[{"name": "yaw", "low": -45, "high": 45, "unit": "deg"}])
    here = {"task": "drawer", "context": "kitchen", "outcome": "success"}
    sqlite_client.add_rollouts([RolloutRecord(**here, configuration={"yaw": 350})])
    sqlite_client.report_run(*HERE, {"yaw": -340}, True)
    log = saved(tmp_path, "context,yaw,success\nkitchen,330,1\nkitchen,180,0\nkitchen,720,1\n")
    assert sqlite_client.import_file(log, "drawer").out_of_range == 1
    assert headings(sqlite_client) == [-10, 20, -30, 180, 0]
    assert sqlite_client.import_file(log, "drawer").stored == 0
    with pytest.raises(Refused, match="outside the task's range"):
        sqlite_client.add_rollouts([RolloutRecord(**here, configuration={"yaw": 90})])


def test_a_joint_that_turns_twice_does_not_wrap(sqlite_client):
    define(sqlite_client, space=[CIRCLE | {"low": -6.28, "high": 6.28}])
    sqlite_client.report_run(*HERE, {"yaw": 7}, True)
    assert headings(sqlite_client) == [7]


def test_a_full_circle_has_no_seam(sqlite_client):
    """History worked just short of a half turn, and only its other side can be tried."""
    define(
        sqlite_client,
        ["kitchen", "old"],
        space=[CIRCLE],
        candidates=[{"yaw": a} for a in (1.5, 0, -3.1)],
    )
    sqlite_client.add_rollouts(
        RolloutRecord(task="drawer", context="old", configuration={"yaw": yaw}, outcome=outcome)
        for yaw, outcome in [(3.05, "success"), (2, "failure"), (-2, "failure"), (0, "failure")] * 5
    )
    for method in ("evis-bayes", "evis"):
        first = sqlite_client.start_search(*HERE, method=method).trials[0]
        assert first.configuration == {"yaw": -3.1}


def test_a_run_a_whole_turn_away_is_a_run_of_the_answer(sqlite_client):
    define(sqlite_client, space=[CIRCLE], candidates=[{"yaw": 3.14}])
    search(sqlite_client)
    assert sqlite_client.report_run(*HERE, {"yaw": -math.pi}, True).is_served


def test_steps_and_fixed_values_are_kept_to(client):
    torso = {"name": "torso", "low": 0.1, "high": 0.45, "step": 0.1, "unit": "m"}
    define(client, space=[SPACE[0], SHELF, torso, CIRCLE | {"low": 0.5, "high": 0.5}])
    tried = [t.configuration for t in search(client, fail, method="evis-bayes", budget=40).trials]
    assert {each["shelf"] for each in tried} == {1, 2, 3}
    assert {each["torso"] for each in tried} == {0.1, 0.2, 0.3, 0.4}
    assert {each["yaw"] for each in tried} == {0.5}
    assert client.task("drawer").space[1].step == 1


def test_new_steps_withdraw_an_answer_between_them(sqlite_client):
    define(sqlite_client, space=[SHELF | {"step": None}])
    search(sqlite_client)
    define(sqlite_client, space=[SHELF])
    with pytest.raises(NotFound, match="between the task's steps"):
        sqlite_client.initiation(*HERE)


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ({"space": [SHELF], "candidates": [{"shelf": 1.5}]}, "between the task's steps"),
        ({"space": [SHELF | {"step": 5}]}, "wider than the range"),
        ({"space": [SHELF | {"step": 0}]}, "step"),
    ],
)
def test_bad_steps_are_refused(sqlite_client, task, words):
    reply = call(sqlite_client, "PUT", "/v1/tasks/t", {"policy": "p"} | task)
    assert (reply.status, words in reply.json()["detail"]) == (422, True)


def test_an_import_proposes_steps_fixed_values_and_the_short_way_round(sqlite_client, tmp_path):
    log = "value,params_x,params_shelf,params_z,yaw_deg\n1,2,1,0.75,350\n0,8,3,0.75,15\n"
    options = {"policy": "p", "context": "lab", "map": ["yaw=yaw_deg", "outcome=value"]}
    assert sqlite_client.import_file(saved(tmp_path, log), "t", **options).out_of_range == 0
    space = [(a.low, a.high, a.step) for a in sqlite_client.task("t").space]
    assert space == [(2, 8, None), (1, 3, 1), (0.75, 0.75, None), (-10, 15, None)]


def test_candidates_that_differ_by_rounding_share_one_qualification(sqlite_client):
    define(sqlite_client, space=SPACE[:1], candidates=[{"x": 0.3}, {"x": 0.1 + 0.2}])
    script = iter(["success", "failure", "failure"] + ["success"] * 20)
    found = search(sqlite_client, lambda lease: next(script), method="evis-bayes")
    assert (found.status, found.queries) == ("abstained", 3)
