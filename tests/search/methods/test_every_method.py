"""One contract for every method: it copes with any history, and uses a good one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from evis_search import (
    METHODS,
    Accepted,
    History,
    MofN,
    Outcome,
    Plan,
    SearchError,
    fit,
    next_step,
    sobol_points,
)
from evis_search.methods.sites import group_into_sites
from evis_search.space import default_candidate_count
from support.search import drive, history_of, near, seeded_outcomes, small_prior

INFORMED = [method for method in METHODS if method != "sobol"]
GOOD = history_of(near((0.3, 0.6)))
SIZE = len(GOOD)
AWKWARD = {
    "none": History.empty(2),
    "one rollout": GOOD.select(slice(1)),
    "only failures": replace(GOOD, outcomes=np.zeros(SIZE)),
    "only successes": replace(GOOD, outcomes=np.ones(SIZE)),
    "only infeasible": replace(GOOD, outcomes=np.full(SIZE, 2)),
    "one pose": replace(GOOD, points=np.full((SIZE, 2), 0.5)),
    "far outside": replace(GOOD, points=np.random.default_rng(0).normal(0, 1e12, (SIZE, 2))),
    "partly the target's": replace(GOOD, target=0),
    "all the target's": replace(GOOD, contexts=np.zeros(SIZE), target=0),
    "a context each": replace(GOOD, contexts=np.arange(SIZE), features=np.ones((SIZE, 1))),
    "odd features": replace(GOOD, features=np.array([[1e300, 1, 1, 0, 2], [np.nan] * 5]).T),
    "no handoff": replace(GOOD, outcomes=np.zeros(SIZE), stages_completed=np.zeros(SIZE)),
    "many repeats": replace(
        GOOD.select(np.tile(np.arange(SIZE), 100)), outcomes=np.repeat(GOOD.outcomes, 100)
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["evis", "evis-bayes", "history-reuse"])
@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("stages", [1, 2])
def test_any_history_still_finds_the_pose(method, name, stages):
    candidates = sobol_points(16, 2)
    prior = fit(method, AWKWARD[name], candidates, stages)
    assert prior.expected is None or np.all((prior.expected >= 0) & (prior.expected <= 1))
    plan = Plan(method, 40, MofN(5, 6))
    verdict, _, proposals = drive(prior, plan, lambda k, _: Outcome(int(k in (7, 11))))
    assert verdict.candidate in (7, 11)
    assert all(each.probability is None or 0 <= each.probability <= 1 for each in proposals)


@pytest.mark.parametrize("method", INFORMED)
@pytest.mark.parametrize("dimensions", [1, 2, 5, 10])
def test_history_at_other_poses_guides_the_first_proposal(method, dimensions):
    def works(points):
        return points[..., 0] > 0.75

    candidates = sobol_points(default_candidate_count(dimensions), dimensions)
    prior = fit(method, history_of(works, dimensions), candidates, 1)
    (first,) = next_step(prior, Plan(method, 20, MofN(5, 6)), []).issue
    assert works(candidates[first.candidate])


@pytest.mark.parametrize("method", ["evis", "evis-bayes"])
def test_recovers_from_history_that_points_the_wrong_way(method):
    candidates, works = sobol_points(128, 2), near((0.85, 0.15), 0.3)
    prior, plan = fit(method, GOOD, candidates, 1), Plan(method, 25, MofN(5, 6))
    verdict, _, _ = drive(prior, plan, lambda k, _: Outcome(int(works(candidates[k])[0])))
    assert isinstance(verdict, Accepted)


@pytest.mark.parametrize("method", METHODS)
def test_threads_may_share_a_prior(method):
    def search(seed):
        return drive(small_prior(method), Plan(method, 20, MofN(5, 6)), seeded_outcomes(seed))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(search, range(8))) == [search(seed) for seed in range(8)]


@pytest.mark.parametrize("method", ["evis", "evis-bayes", "sobol"])
def test_a_long_search_tries_new_candidates(method):
    plan = Plan(method, 125, MofN(5, 6), parallelism=4)
    _, trials, _ = drive(small_prior(method, 256), plan, lambda *_: Outcome.FAILURE)
    assert len({trial.candidate for trial in trials}) > 0.9 * len(trials) > 100


def test_sobol_depends_on_its_seed_and_fills_the_space():
    prior = small_prior("sobol", 256)

    def tried(seed):
        plan = Plan("sobol", 21, MofN(5, 6), seed=seed)
        return [t.candidate for t in drive(prior, plan, lambda *_: Outcome.FAILURE)[1]]

    assert tried(1) == tried(1) != tried(2)
    quadrants = (prior.candidates[tried(1)] > 0.5) @ [1, 2]
    assert np.bincount(quadrants).min() >= 3


def test_sobol_points_keep_their_prefix():
    assert np.array_equal(sobol_points(100, 3, seed=4)[:10], sobol_points(10, 3, seed=4))


def test_sites_stay_within_the_limit_and_close_to_their_points():
    points = np.random.default_rng(0).random((5000, 2))
    good = near((0.3, 0.6))(points)
    sites, site_of = group_into_sites(points, good.astype(float), 200)
    gaps = np.linalg.norm(sites[site_of] - points, axis=1)
    assert len(sites) <= 200
    assert gaps[good].mean() < gaps[~good].mean() < 0.1


def test_mismatched_inputs_are_named():
    with pytest.raises(SearchError, match="2 dimensions and the candidates have 3"):
        fit("evis", GOOD, sobol_points(4, 3), 1)
    with pytest.raises(SearchError, match="at least one candidate"):
        fit("evis", GOOD, np.empty((0, 2)), 1)
    with pytest.raises(SearchError, match="feature rows"):
        replace(GOOD, target=99)
