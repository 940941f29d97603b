"""A certificate is wrong no more often than it says, across a whole search."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evis_benchmarks.search import certification
from evis_search import Abstained, Certificate, Outcome, Plan, SearchError
from evis_search.boundary import sequential_boundary, straight_successes
from evis_search.evidence import Evidence
from evis_search.qualification import least_budget
from support.search import drive, scripted, seeded_outcomes, small_prior

RULE = Certificate(0.8, 0.95)
many = settings(max_examples=100, deadline=None, derandomize=True, database=None)


def chance_by_recursion(boundary, rate):
    @cache
    def chance(successes, failures):
        if boundary.rejects(successes, failures) or boundary.accepts(successes, failures):
            return float(boundary.accepts(successes, failures))
        return rate * chance(successes + 1, failures) + (1 - rate) * chance(successes, failures + 1)

    return chance(0, 0)


@many
@given(st.floats(0.05, 0.95), st.floats(0.001, 0.3), st.integers(0, 60), st.floats(0, 1))
def test_one_test_keeps_its_error_at_and_below_the_threshold(rate, error, spare, below):
    horizon = straight_successes(rate, error) + spare
    boundary = sequential_boundary(rate, error, horizon)
    at_threshold = chance_by_recursion(boundary, rate)
    assert boundary.acceptance_probability(rate) == pytest.approx(at_threshold)
    assert chance_by_recursion(boundary, rate * below) <= at_threshold <= error * (1 + 1e-9)
    assert boundary.needed[-1] + len(boundary.needed) - 1 <= horizon


@many
@given(st.sampled_from(("sobol", "evis", "evis-bayes")), st.integers(15, 120), st.integers(0, 999))
def test_all_candidates_tried_share_one_error_budget(method, budget, seed):
    plan = Plan(method, budget, RULE, parallelism=1 + seed % 3)
    _, trials, _ = drive(small_prior(method), plan, seeded_outcomes(seed, 0.7))
    attempts = Evidence(plan, 24, trials).attempts.values()
    assert sum(attempt.boundary.acceptance_probability(0.8) for attempt in attempts) <= 0.05


def test_few_searches_certify_when_every_pose_is_just_under():
    wrong = certification.wrong_certificates("sobol", 60, searches=2000)
    assert 0 < wrong / 2000 <= 0.05


@pytest.mark.parametrize("method", ["evis-bayes", "sobol"])
def test_the_least_budget_is_named_and_is_enough(method):
    with pytest.raises(SearchError, match=r"14 straight successes.*at least 15"):
        Plan(method, 14, RULE)
    plan = Plan(method, 15, RULE)
    verdict, _, _ = drive(small_prior(method), plan, scripted([1] * 15))
    assert (verdict.certified, verdict.successes, verdict.trials) == (True, 14, 14)
    assert (verdict.lower_bound, verdict.confidence) == (0.8, 0.95)
    verdict, _, _ = drive(small_prior(method), plan, scripted([1] * 14 + [0]))
    assert isinstance(verdict, Abstained)


def test_it_needs_far_fewer_trials_than_a_fixed_test_of_equal_power():
    figures = certification.run(searches=10, seed=0)
    assert figures["certificate.fixed.power.0.95"] >= figures["certificate.power.0.95"] > 0.9
    for rate, share in ((0.5, 0.15), (0.95, 0.7), (0.99, 0.5)):
        assert figures[f"certificate.trials.{rate}"] < share * figures["certificate.fixed.trials"]


@pytest.mark.parametrize("rate", [1e-300, 0.01, 0.99])
@pytest.mark.parametrize("confidence", [1e-300, 0.5, 1 - 1e-16])
def test_extreme_certificates_work_or_are_refused(rate, confidence):
    rule = Certificate(rate, confidence)
    if least_budget(rule) > 300:
        with pytest.raises(SearchError, match=f"at least {least_budget(rule)}"):
            Plan("evis-bayes", 300, rule)
    else:
        plan = Plan("evis-bayes", 300, rule)
        assert drive(small_prior("evis-bayes"), plan, lambda *_: Outcome.SUCCESS)[0].certified
