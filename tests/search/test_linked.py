"""Other tasks' history guides a study as far as it has predicted this task."""

import numpy as np
import pytest

from evis_search import METHODS, Space, Study

SPACE = Space([{"name": name, "low": 0, "high": 1} for name in "xy"])


def past(centre, contexts=6, rollouts=40, seed=0):
    points = np.random.default_rng(seed).random((contexts * rollouts, 2))
    won = np.abs(points[:, 0] - centre) < 0.15
    return {"context": np.arange(len(points)) // rollouts, "configuration": points, "success": won}


def runs(pose, *outcomes):
    return [{"context": "new", "configuration": pose, "success": won} for won in outcomes]


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"sobol"}))
@pytest.mark.parametrize("centre", [0.2, 0.8])
def test_a_new_task_starts_where_the_earlier_one_worked(method, centre):
    study = Study(SPACE, context="new", learns_from={"v1": past(centre)}, method=method)
    assert study.ask().configuration["x"] == pytest.approx(centre, abs=0.15)


def test_a_task_that_has_predicted_badly_is_dropped_however_many_rollouts_it_has():
    linked = {"wrong": past(0.8, rollouts=2000), "right": past(0.2, seed=1)}
    study = Study(
        SPACE, past(0.2, contexts=2, rollouts=20, seed=2), context="new", learns_from=linked
    )
    assert study.weights["wrong"] < 0.04 < 0.7 < study.weights["right"]
    assert study.ask().configuration["x"] < 0.35


def test_a_misleading_task_is_given_up_within_two_failures():
    study = Study(SPACE, context="new", learns_from={"v1": past(0.8)})
    for _ in range(2):
        study.tell(study.ask(), False)
    assert study.ask().reason.startswith("exploring")


def test_the_old_answer_is_tried_first_and_must_qualify_afresh():
    superseded, answer, failing = (SPACE.configuration(index) for index in (3, 17, 40))
    old = [
        *runs(superseded, *[True] * 900),
        *runs(answer, *[True] * 6),
        *runs(failing, True, False),
    ]
    study = Study(SPACE, context="new", learns_from={"v1": old, "v0": past(0.2)})
    asked = []
    while trial := study.ask():
        asked.append(trial.configuration)
        study.tell(trial, True)
    assert asked == [answer] * 6
    assert study.result.evidence.trials == 5


def test_an_old_answer_that_has_failed_under_the_new_task_is_not_tried_first_again():
    answer = SPACE.configuration(17)
    linked = {"v1": runs(answer, *[True] * 900)}
    study = Study(SPACE, runs(answer, False, False, False), context="new", learns_from=linked)
    assert study.ask().configuration != answer


def test_a_linked_task_with_no_rollouts_changes_nothing():
    own = past(0.2)
    alone, linked = (
        Study(SPACE, own, context="new", learns_from=each) for each in ({}, {"v1": []})
    )
    assert linked.ask() == alone.ask()
    assert Study(SPACE, learns_from={"v1": []}).ask() == Study(SPACE).ask()
