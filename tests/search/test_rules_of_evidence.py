"""The rules of evidence hold for every method, rule, budget and order of arrival."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from evis_search import (
    METHODS,
    Abstained,
    Accepted,
    Certificate,
    MofN,
    Outcome,
    Plan,
    SearchError,
    Trial,
    next_step,
)
from evis_search.qualification import default_budget, least_budget, lower_bound
from support.search import drive, queries, scripted, seeded_outcomes, small_prior

FIVE_OF_SIX = MofN(5, 6)
STOPPING = [method for method in METHODS if method != "evis-fixed"]
many = settings(max_examples=200, deadline=None, derandomize=True, database=None)
m_of_n = st.builds(lambda m, spare: MofN(m, m + spare), st.integers(1, 5), st.integers(0, 3))
rules = m_of_n | st.none() | st.builds(Certificate, st.floats(0.3, 0.7), st.floats(0.7, 0.95))


@st.composite
def searches(draw, rules=rules, parallelism=(1, 1, 2, 5)):
    rule, method = draw(rules), draw(st.sampled_from(list(METHODS)))
    budget = least_budget(rule) + draw(st.integers(0, 20))
    seed = draw(st.integers(0, 10**6))
    plan = Plan(method, budget, rule, draw(st.sampled_from(parallelism)), seed)
    outcome = seeded_outcomes(seed, draw(st.floats(0.2, 0.95)), draw(st.sampled_from((0, 0.2))))
    return small_prior(method, draw(st.sampled_from((1, 3, 24)))), plan, outcome


@many
@given(searches())
def test_budget_is_never_exceeded_even_by_pending_trials(search):
    prior, plan, outcome = search

    def check(trials):
        assert queries(trials) <= plan.budget

    drive(prior, plan, outcome, random.Random(plan.seed).choice, check)


@many
@given(searches())
def test_order_of_arrival_changes_nothing(search):
    def story(pick):
        verdict, trials, _ = drive(*search, pick)
        return verdict, [(trial.candidate, trial.purpose) for trial in trials]

    assert story(min) == story(max) == story(random.Random(0).choice)


@many
@given(searches(rules=m_of_n))
def test_evidence_is_the_first_qualification_trials_and_never_discovery(search):
    verdict, trials, _ = drive(*search)
    if isinstance(verdict, Accepted):
        own = [trial for trial in trials if trial.candidate == verdict.candidate]
        fresh = [t.outcome == Outcome.SUCCESS for t in own if t.purpose == "qualification"]
        rule = search[1].rule
        assert own[0].purpose == "discovery"
        assert sum(fresh[: verdict.trials]) == verdict.successes == rule.m
        assert verdict.trials <= rule.n
        begun = list(dict.fromkeys(t.candidate for t in trials if t.purpose == "qualification"))
        place = begun.index(verdict.candidate) + 1
        confidence = 1 - 0.05 / (place * (place + 1))
        assert verdict.lower_bound == pytest.approx(lower_bound(rule.m, verdict.trials, confidence))
        assert not verdict.certified


@many
@given(searches(parallelism=(1,)))
def test_by_default_every_trial_issued_is_needed(search):
    _, trials, _ = drive(*search)
    assert all(trial.outcome is not None for trial in trials)


@many
@given(searches(rules=m_of_n, parallelism=(1,)))
def test_abstains_only_when_no_acceptance_is_possible(search):
    prior, plan, _ = search
    verdict, trials, _ = drive(*search)
    if isinstance(verdict, Accepted):
        return
    left = plan.budget - queries(trials)
    for candidate in range(len(prior.candidates)):
        own = [(t.purpose, t.outcome) for t in trials if t.candidate == candidate]
        fresh = [ended == Outcome.SUCCESS for purpose, ended in own if purpose == "qualification"]
        needed = plan.rule.m - sum(fresh) + (("discovery", Outcome.SUCCESS) not in own)
        rejected = fresh.count(False) > plan.rule.n - plan.rule.m
        assert needed > left or rejected or ("discovery", Outcome.INFEASIBLE) in own


@pytest.mark.parametrize("method", STOPPING)
@pytest.mark.parametrize("rule", [MofN(5, 6), MofN(2, 5), MofN(3, 3)], ids=str)
def test_early_stopping_agrees_with_the_full_decision(method, rule):
    for results in itertools.product((0, 1), repeat=rule.n):
        plan = Plan(method, 30, rule)
        verdict, trials, _ = drive(small_prior(method, 1), plan, scripted((1, *results)))
        assert isinstance(verdict, Accepted) == (sum(results) >= rule.m)
        decided = next(
            count
            for count in range(1, rule.n + 1)
            if not rule.m - (rule.n - count) <= sum(results[:count]) < rule.m
        )
        assert len(trials) == 1 + decided


@pytest.mark.parametrize("method", METHODS)
def test_query_counts_when_everything_works_or_nothing_does(method):
    plan, fixed = Plan(method, 20, FIVE_OF_SIX), method == "evis-fixed"
    verdict, trials, _ = drive(small_prior(method), plan, lambda *_: Outcome.SUCCESS)
    assert (verdict.successes, verdict.trials, len(trials)) == (5, 5, 20 if fixed else 6)
    verdict, trials, _ = drive(small_prior(method), plan, lambda *_: Outcome.FAILURE)
    assert isinstance(verdict, Abstained)
    assert len(trials) == (20 if fixed else 15)
    assert "raise the budget" in verdict.reason


@pytest.mark.parametrize("method", METHODS)
def test_infeasible_discoveries_are_free_and_never_repeated(method):
    plan = Plan(method, 6, FIVE_OF_SIX, max_infeasible=30)
    verdict, trials, _ = drive(small_prior(method), plan, lambda *_: Outcome.INFEASIBLE)
    assert sorted(trial.candidate for trial in trials) == list(range(24))
    assert verdict.best_guess is None
    assert "infeasible" in verdict.reason


@pytest.mark.parametrize("parallelism", [1, 5])
@pytest.mark.parametrize("method", METHODS)
def test_infeasible_attempts_stop_at_twice_the_budget(method, parallelism):
    plan = Plan(method, 11, FIVE_OF_SIX, parallelism)
    verdict, trials, _ = drive(small_prior(method), plan, lambda *_: Outcome.INFEASIBLE)
    assert len(trials) == 22
    assert "could not park at 22 starts" in verdict.reason


@pytest.mark.parametrize("method", STOPPING)
def test_infeasible_in_qualification_is_a_failed_query(method):
    plan = Plan(method, 7, FIVE_OF_SIX)
    verdict, _, _ = drive(small_prior(method), plan, scripted((1, 1, 2, 1, 1, 1, 1)))
    assert (verdict.successes, verdict.trials) == (5, 6)


def test_trials_certain_to_be_needed_go_out_together():
    found = [Trial(3, "discovery", Outcome.SUCCESS)]

    def issued(plan):
        return len(next_step(small_prior(plan.method), plan, found).issue)

    assert issued(Plan("evis", 20, FIVE_OF_SIX)) == 2
    assert issued(Plan("evis", 6, FIVE_OF_SIX)) == 1
    assert issued(Plan("evis", 20, MofN(3, 9))) == 3
    assert issued(Plan("evis-bayes", 20, FIVE_OF_SIX)) == 1
    assert issued(Plan("evis", 20, FIVE_OF_SIX, parallelism=32)) == 6


def test_without_a_rule_a_discovery_is_returned_with_no_evidence():
    verdict, trials, _ = drive(small_prior("evis"), Plan("evis", 5, None), scripted((0, 1)))
    assert verdict == Accepted(trials[1].candidate, 0, 0, 0.0, 0.95, certified=False)


@pytest.mark.parametrize(("successes", "trials"), [(1, 1), (5, 5), (5, 6), (40, 44), (1, 1000)])
def test_lower_bound_is_the_rate_at_which_the_evidence_has_the_stated_chance(successes, trials):
    bound = lower_bound(successes, trials, 0.9)
    assert binom.sf(successes - 1, trials, bound) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MofN(7, 6), "m=7 and n=6"),
        (lambda: Plan("evis", 5, FIVE_OF_SIX), "at least 6"),
        (lambda: Plan("evis", 0, None), "at least 1"),
        (lambda: small_prior("bayes"), "evis-bayes"),
        (lambda: Plan("evis", 20, FIVE_OF_SIX, parallelism=0), "parallelism"),
        (lambda: Certificate(1.0, 0.95), "success_rate"),
        (lambda: Certificate(0.8, float("nan")), "confidence"),
    ],
)
def test_impossible_requests_say_what_to_change(make, message):
    with pytest.raises(SearchError, match=message):
        make()


def test_default_budgets():
    assert [default_budget(r) for r in (None, FIVE_OF_SIX, Certificate(0.8, 0.95))] == [20, 20, 90]
