"""The parts of the paper's method."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from evis_search import MofN, Outcome, Plan, Trial, sobol_points
from evis_search.evidence import Evidence
from evis_search.methods.paper import recovery
from evis_search.methods.paper.hypotheses import (
    Hypotheses,
    Hypothesis,
    fit_hypotheses,
    interleave,
    percentile_ranks,
)
from evis_search.methods.paper.method import PaperPrior
from support.search import drive, history_of, near, scripted, seeded_outcomes, small_prior

PLAN = Plan("evis", 25, MofN(5, 6))
increasing = st.sampled_from([np.exp, np.arctan, lambda x: x**3, lambda x: 100 * x - 7])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), increasing, increasing)
def test_increasing_transforms_change_neither_ranks_nor_the_search(seed, first, second):
    rng = np.random.default_rng(seed)
    pooled, specific = (rng.integers(-20, 20, (rows, 32)) / 8 for rows in (1, 3))
    assert np.array_equal(percentile_ranks(first(specific)), percentile_ranks(specific))

    def search(*scores):
        kinds = [Hypothesis(str(index), each) for index, each in enumerate(scores)]
        prior = PaperPrior(sobol_points(32, 2), Hypotheses(kinds, 0.2, None))
        return drive(prior, PLAN, seeded_outcomes(seed, 0.3))

    assert search(pooled, specific) == search(first(pooled), second(specific))


def test_ties_share_their_mean_rank():
    assert percentile_ranks(np.array([[7, 1, 7, 9]])).tolist() == [[0.5, 0.125, 0.5, 0.875]]


def test_interleaving_takes_turns_and_skips_duplicates():
    pooled = Hypothesis("a", np.array([[9, 8, 7, 0, 0]]))
    specific = Hypothesis("b", np.array([[9, 0, 0, 8, 0], [0, 0, 0, 0, 9]]))
    assert interleave([pooled, specific]) == [(0, "a"), (3, "b"), (1, "a"), (4, "b"), (2, "a")]


def test_a_sequence_has_three_signals_and_continuation_ignores_early_failures():
    history = history_of(lambda p: (p[:, 0] < 0.5) & (p[:, 1] < 0.5), rollouts=200)
    completed = (history.points[:, 0] < 0.5) + history.outcomes
    candidates = np.array([[0.2, 0.2], [0.2, 0.8], [0.56, 0.2]])
    kinds = fit_hypotheses(replace(history, stages_completed=completed), candidates, 2).kinds
    scores = {kind.name.removeprefix("history: "): kind.scores[0] for kind in kinds}
    assert len(scores) == 9
    assert list(scores["pooled, whole task"] > 0.5) == [True, False, False]
    assert list(scores["pooled, first stage"] > 0.5) == [True, True, False]
    assert list(scores["pooled, continuation"] > 0.5) == [True, False, True]


def test_retrieval_follows_the_contexts_with_similar_features():
    history = history_of(near((0.2, 0.5)), contexts=5)
    odd = history.contexts == 4
    outcomes = np.where(odd, near((0.8, 0.5))(history.points), history.outcomes)
    history = replace(history, outcomes=outcomes, features=np.array([[0.0, 0, 0, 0, 1, 1]]).T)
    kinds = fit_hypotheses(history, np.array([[0.2, 0.5], [0.8, 0.5]]), 1).kinds
    assert [kind.scores[0].argmax() for kind in kinds] == [0, 1, 1]


def test_a_rejection_starts_all_five_operators_but_not_in_history_reuse():
    def reasons(method):
        outcomes = scripted([1, 0, 0] + [0] * 20)
        proposals = drive(small_prior(method), replace(PLAN, method=method), outcomes)[2]
        return [proposal.reason for proposal in proposals[3:8]]

    assert reasons("evis") == [f"recovery: {name}" for name, _ in recovery.OPERATORS]
    assert all(reason.startswith("history") for reason in reasons("history-reuse"))


def test_each_operator_prefers_what_it_is_named_for():
    ranks = recovery.Ranks(
        candidates=np.array([[0.0], [0.05], [0.3], [0.35], [0.6], [1.0]]),
        pooled=np.array([0.9, 0.8, 0.5, 0.5, 0.6, 0.1]),
        mean=np.array([0.9, 0.8, 0.5, 0.5, 0.6, 0.1]),
        spread=np.array([0.0, 0.1, 0.0, 0.1, 0.3, 0.3]),
        bandwidth=0.1,
    )
    trials = [Trial(0, "discovery", Outcome.FAILURE), Trial(2, "discovery", Outcome.SUCCESS)]
    untested = np.array([1, 3, 4, 5])
    picks = [
        untested[operator(ranks, Evidence(PLAN, 6, trials))[untested].argmax()]
        for _, operator in recovery.OPERATORS
    ]
    assert picks == [3, 3, 1, 4, 5]
