"""The mathematics of `evis-bayes` against independent calculations, and what it learns."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

from evis_search import History, MofN, Outcome, Plan, Trial, fit, next_step, sobol_points
from evis_search.boundary import sequential_boundary
from evis_search.methods.bayes import hyperparameters, surface
from evis_search.methods.bayes.acquisition import stopping_times
from evis_search.methods.bayes.ep import Regression
from evis_search.methods.bayes.kernel import Kernel
from evis_search.methods.bayes.likelihood import (
    RATES,
    AssumedDensity,
    bin_masses,
    likelihood,
    product,
)
from evis_search.methods.bayes.stages import StageSplit
from support.search import history_of, near

PLAN = Plan("evis-bayes", 20, MofN(5, 6))
POOL = sobol_points(128, 2)


def first_pose(history, stages=1):
    (proposal,) = next_step(fit("evis-bayes", history, POOL, stages), PLAN, []).issue
    return POOL[proposal.candidate]


def learned(history):
    return hyperparameters.learn_hyperparameters(
        StageSplit(history, 1).split(history)[0], history.features
    )


@pytest.mark.parametrize("counts", [[[1, 0], [0, 1]], [[5, 1], [1, 0]], [[30, 2], [10, 6]]])
def test_the_approximations_match_importance_sampling(counts):
    counts, points = np.array(counts, dtype=float), np.array([[0.2], [0.4], [0.5]])
    kernel = Kernel(np.array([0.3]), 0.5, 1.2, 0.3)
    covariance = kernel(points, points)
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 200_000)
    weights = (ndtr(draws[:, :2]) ** counts[0] * ndtr(-draws[:, :2]) ** counts[1]).prod(axis=1)
    mean = np.average(draws, axis=0, weights=weights)
    variance = np.average((draws - mean) ** 2, axis=0, weights=weights)

    fitted = surface.fit_surface(kernel, points[:2], counts, points)
    first = surface.fit_surface(kernel, points[:1], counts[:, :1], points)
    extended = first.extended(points[1:2], counts[:, 1:])
    filtered = AssumedDensity(
        np.zeros(3), kernel.variance(points), covariance[:2].copy(), [0, 1], likelihood(*counts)
    )
    for approximation in (fitted, extended, filtered):
        assert approximation.mean == pytest.approx(mean, abs=0.06)
        assert approximation.variance == pytest.approx(variance, rel=0.15, abs=0.01)


def test_evidence_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    sites, offsets, mirror = sobol_points(16, 2), rng.normal(0, 0.3, 5), np.array([-1.0, 1.0])
    precision, shift = rng.uniform(0.5, 2, 16), rng.normal(size=16)

    def regression(at):
        return Regression(hyperparameters.kernel_at(at, mirror)(sites, sites), precision, shift)

    numeric = [
        (regression(offsets + step).log_evidence() - regression(offsets - step).log_evidence())
        / 2e-5
        for step in 1e-5 * np.eye(5)
    ]
    exact = hyperparameters.evidence_gradient(
        hyperparameters.kernel_at(offsets, mirror), sites, regression(offsets)
    )
    assert exact == pytest.approx(numeric, abs=0.01)


def test_product_of_stages_keeps_the_mean():
    first, second = bin_masses(np.array([[1.0], [0.3]]), np.array([[0.5], [2.0]]))
    assert product(first, second) @ RATES == pytest.approx((first @ RATES) * (second @ RATES), 0.01)


@pytest.mark.parametrize(
    "boundary", [MofN(5, 6).open(1, 0, 9)[0], sequential_boundary(0.8, 0.05, 70)]
)
def test_lookahead_agrees_with_the_rule(boundary):
    whole = stopping_times(boundary, 0, 0)
    assert whole.accepts.sum(axis=0) == pytest.approx(
        [*map(boundary.acceptance_probability, RATES)]
    )
    assert (whole.accepts + whole.ends_otherwise).sum(axis=0) == pytest.approx(1)


def test_learns_which_dimension_matters():
    kernel = learned(history_of(lambda p: np.abs(p[:, 1] - 0.3) < 0.12)).kernel
    assert kernel.lengths[0] > 3 * kernel.lengths[1]


def test_learns_a_mirror_only_where_there_is_one():
    left, right = near((0.15, 0.3), 0.2), near((0.85, 0.3), 0.2)
    assert list(learned(history_of(lambda p: left(p) | right(p))).kernel.mirror) == [-1, 1]
    assert learned(history_of(left)).kernel.mirror is None


def with_moving_region(places, target_place):
    history = history_of(near(0), contexts=len(places))
    centres = np.column_stack([np.array(places)[history.contexts], np.full(len(history), 0.5)])
    features = np.array([[*places, target_place]]).T
    return replace(history, outcomes=near(centres, 0.2)(history.points), features=features)


def test_learns_how_much_contexts_differ():
    def spread(places):
        return learned(with_moving_region(places, 0.5)).transfer.deviation.amplitude

    assert spread([0.2, 0.8] * 3) > 2 * spread([0.5] * 6)


def test_history_is_given_up_where_its_best_poses_keep_failing():
    prior = fit("evis-bayes", history_of(near(0.5, 0.35)), POOL, 1)
    best = np.argsort(-prior.expected)[:8].tolist()

    def proposal(failures):
        trials = [Trial(pose, "discovery", Outcome.FAILURE) for pose in best[:failures]]
        return next_step(prior, replace(PLAN, budget=80), trials).issue[0]

    assert near(0.5, 0.35)(POOL[proposal(1).candidate])
    assert proposal(8).reason.startswith("exploring")


def test_with_no_history_the_first_start_follows_the_seed_and_keeps_off_the_edges():
    prior = fit("evis-bayes", History.empty(2), POOL, 1)
    firsts = [next_step(prior, replace(PLAN, seed=n), []).issue[0].candidate for n in range(40)]
    assert len(set(firsts)) > 15
    assert np.abs(POOL[firsts] - 0.5).max() < 0.45


@pytest.mark.parametrize("place", [0.2, 0.8])
def test_features_pick_the_contexts_to_trust(place):
    assert near((place, 0.5), 0.2)(first_pose(with_moving_region([0.2, 0.8] * 6, place)))


def test_the_targets_own_history_outweighs_other_contexts():
    history = replace(with_moving_region([0.2] * 5 + [0.8], 0), features=np.empty((7, 0)))
    assert near((0.2, 0.5), 0.2)(first_pose(history))
    assert near((0.8, 0.5), 0.2)(first_pose(replace(history, target=5)))


def test_repeats_in_one_context_do_not_outvote_the_others():
    rows = [(0, 0, 1)] * 500 + [(0, 1, 0)] * 500
    rows += [(context, pose, pose) for context in range(1, 6) for pose in (0, 1)] * 8
    contexts, poses, outcomes = np.array(rows).T
    points = np.array([[0.2], [0.8]])
    history = History(points[poses], contexts, outcomes, outcomes - 1, np.empty((7, 0)), 6)
    expected = fit("evis-bayes", history, points, 1).expected
    assert expected[1] > expected[0]


def test_stages_point_to_a_pose_though_the_whole_task_never_succeeded():
    history = history_of(lambda p: np.zeros(len(p)))
    for centre in ((0.8, 0.7), (0.2, 0.25)):
        staged = replace(history, stages_completed=near(centre)(history.points))
        assert near(centre)(first_pose(staged, stages=2))


def test_leaves_a_doubtful_qualification_only_while_another_try_fits():
    prior = fit("evis-bayes", History.empty(2), POOL, 1)
    trials = [Trial(9, "discovery", Outcome.SUCCESS), Trial(9, "qualification", Outcome.FAILURE)]
    assert next_step(prior, replace(PLAN, budget=40), trials).issue[0].purpose == "discovery"
    assert next_step(prior, replace(PLAN, budget=7), trials).issue[0].candidate == 9


def test_what_is_remembered_changes_no_result():
    history = history_of(near((0.3, 0.6)), rollouts=135, seed=5)
    fit("evis-bayes", history.select(slice(-3)), POOL, 1)
    remembered = fit("evis-bayes", history, POOL, 1).expected
    hyperparameters._learn.cache_clear()
    surface.fit_surface.cache_clear()
    assert np.array_equal(fit("evis-bayes", history, POOL, 1).expected, remembered)
