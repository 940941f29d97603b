"""Small made-up skills, and a driver that plays the service's part in a search."""

from collections import Counter
from functools import cache

import numpy as np

from evis_search import History, Outcome, Trial, fit, next_step, sobol_points


def near(centre, radius=0.25):
    return lambda points: np.linalg.norm(np.atleast_2d(points) - centre, axis=1) < radius


def history_of(works, dimensions=2, contexts=4, rollouts=40, seed=0):
    """Rollouts at random points. The target is one more context, with no rollouts."""
    points = np.random.default_rng(seed).random((contexts * rollouts, dimensions))
    return History(
        points,
        np.repeat(np.arange(contexts), rollouts),
        works(points).astype(int),
        np.full(len(points), -1),
        np.empty((contexts + 1, 0)),
        contexts,
    )


@cache
def small_prior(method, size=24):
    return fit(method, history_of(near((0.3, 0.6))), sobol_points(size, 2), 1)


def seeded_outcomes(seed, success=0.6, infeasible=0.1):
    """The n-th rollout of a candidate always ends the same way."""

    def outcome(candidate, run):
        draw = np.random.default_rng((seed, candidate, run)).random()
        if draw < infeasible:
            return Outcome.INFEASIBLE
        return Outcome(int(draw > 1 - success * (1 - infeasible)))

    return outcome


def scripted(outcomes):
    remaining = iter(outcomes)
    return lambda candidate, run: Outcome(int(next(remaining)))


def drive(prior, plan, outcome, pick=lambda pending: pending[0], check=lambda trials: None):
    """Search to the end. ``pick`` says which pending trial reports next."""
    trials, fates, proposals, runs = [], [], [], Counter()
    while (step := next_step(prior, plan, trials)).verdict is None:
        for proposal in step.issue:
            trials.append(Trial(proposal.candidate, proposal.purpose, None))
            fates.append(runs[proposal.candidate])
            runs[proposal.candidate] += 1
            proposals.append(proposal)
        check(trials)
        pending = [index for index, trial in enumerate(trials) if trial.outcome is None]
        assert pending, "no verdict, and nothing to wait for"
        index = pick(pending)
        trial = trials[index]
        trials[index] = Trial(
            trial.candidate, trial.purpose, outcome(trial.candidate, fates[index])
        )
    assert not step.issue
    return step.verdict, trials, proposals


def queries(trials):
    """Trials that hold budget, pending ones included."""
    return sum(t.outcome != Outcome.INFEASIBLE or t.purpose == "qualification" for t in trials)
