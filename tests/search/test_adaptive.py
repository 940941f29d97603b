"""Adaptive qualification: the task's evidence sets its length, and fresh trials still decide."""

import numpy as np
import pytest

from evis_search import METHODS, Adaptive, Certificate, MofN, Plan, Space, Study, sobol_points
from evis_search.strength import covering, meets, standard

SPACE = [{"name": name, "low": 0, "high": 1} for name in "xy"]


def past(rate_in_the_middle, contexts=12, poses=48, repeats=1):
    """The rate may be a function of the random source, drawn for each pose in each context."""
    rng, records = np.random.default_rng(0), []
    for context in range(contexts):
        for x, y in sobol_points(128, 2)[rng.permutation(128)[:poses]]:
            rate = rate_in_the_middle(rng) * (np.hypot(x - 0.5, y - 0.5) < 0.4)
            row = {"context": context, "x": x, "y": y}
            records += [row | {"success": won} for won in rng.random(repeats) < rate]
    return records


EASY = past(lambda _: 1.0)


def finish(study, outcome=lambda trial: True, order=list):
    while issued := list(iter(study.ask, None)):
        for trial in order(issued):
            study.tell(trial, outcome(trial))
    return study.result


def evidence(history, **options):
    return finish(
        Study(SPACE, history, context="new", qualification="adaptive", **options)
    ).evidence


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"sobol", "evis-fixed"}))
def test_an_easy_task_takes_one_fresh_trial_and_its_bound_rests_on_that_alone(method):
    found = evidence(EASY, method=method)
    assert (found.successes, found.trials, found.certified) == (1, 1, False)
    assert found.lower_bound == pytest.approx(0.0125)
    assert found.chance_reliable >= 0.95


def test_no_history_and_another_tasks_history_both_take_the_longest_course():
    assert evidence([]).trials == 5
    assert evidence([], learns_from={"v1": EASY}).trials == 5


def test_repeats_tell_a_task_that_works_always_or_never_from_one_that_hovers():
    decisive = evidence(past(lambda rng: float(rng.random() < 0.7), repeats=5))
    hovering = evidence(past(lambda _: 0.7, repeats=5))
    assert decisive.trials <= 2
    assert hovering.trials == 5
    assert hovering.chance_reliable < 0.8 < 0.93 <= decisive.chance_reliable


def test_failures_in_this_context_lengthen_the_qualification():
    study = Study(SPACE, EASY, context="new", qualification="adaptive")
    assert finish(study, lambda trial: trial.number >= 3).evidence.trials > 1


def test_a_pose_that_has_failed_here_since_its_first_success_gets_no_short_cut():
    pose = {"x": 0.5, "y": 0.5}
    here = [pose | {"context": "new", "success": won} for won in (True, False, False)]
    options = {"context": "new", "qualification": "adaptive"}
    unseen, doubtful = (Study(Space(SPACE, [pose]), EASY + own, **options) for own in ([], here))
    assert (finish(unseen).evidence.trials, finish(doubtful).evidence.trials) == (1, 5)


def test_a_budget_that_thin_history_cannot_use_is_not_spent():
    study = Study(SPACE, qualification="adaptive", budget=4)
    assert study.ask() is None
    assert "Set budget to at least 6" in study.result.reason


@pytest.mark.parametrize("method", METHODS)
def test_every_trial_of_the_answer_counts_whatever_the_order_of_reports(method):
    fitted = Study(SPACE, past(lambda _: 0.9), context="new", method=method)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        plan = Plan(method, int(rng.integers(2, 21)), Adaptive(), 1 + 2 * (seed % 2), seed)
        fates = rng.random(30) < 0.7
        studies = [fitted.restarted(plan) for _ in range(2)]
        for study, order in zip(studies, (list, reversed), strict=True):
            finish(study, lambda trial, fates=fates: fates[trial.number], order)
        assert studies[0].trials == studies[1].trials
        assert len(study.trials) <= plan.budget
        if found := study.result.evidence:
            fresh = [
                t.outcome
                for t in study.trials
                if (t.candidate, t.purpose) == (found.candidate, "qualification")
            ]
            assert 1 <= found.successes == sum(fresh[: found.trials])
            assert found.trials == len(fresh) or found.successes >= 5


def test_it_is_never_given_to_one_who_asked_for_more():
    adaptive, usual, certificate = Adaptive(), MofN(5, 6), Certificate(0.8)
    assert [meets(adaptive, asked) for asked in (adaptive, MofN(2, 2), usual, certificate)] == [
        True,
        False,
        False,
        False,
    ]
    assert [meets(held, adaptive) for held in (MofN(2, 2), usual, certificate)] == [
        False,
        True,
        True,
    ]
    assert standard(adaptive) == 0.8
    for other in (MofN(1, 1), MofN(2, 2), MofN(3, 5), MofN(40, 80), usual, certificate):
        for both in (covering(adaptive, other), covering(other, adaptive)):
            assert meets(both, adaptive)
            assert meets(both, other)
