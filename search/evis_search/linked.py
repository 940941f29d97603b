"""History from the tasks that a task learns from, weighted by how well it has predicted."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_expit, logit, softmax

from evis_search.history import Floats, History, Ints, Outcome
from evis_search.methods.bayes.counts import Counts, Rollouts
from evis_search.methods.bayes.kernel import rbf, usual_lengths
from evis_search.methods.sites import candidate_at, squared_distances
from evis_search.qualification import RELIABLE

# This task's log odds of success are a level, plus a slope times the other task's.
_SLOPES, _SLOPE_PRIOR = np.linspace(0, 1, 5), np.array([0.36, 0.16, 0.16, 0.16, 0.16])
_LEVELS = np.linspace(-4, 4, 17)
_LEVEL_SPREAD, _BASE_RATE = 1.5, 0.25
# However many rollouts it has, another task is no substitute for this many of this one's, in all
# and at one pose in the target.
_WORTH_IN_ALL, _WORTH_AT_A_POSE = 1000, 3
_LEAST_WEIGHT = 0.04
_SITES, _SAMPLED = 256, 5000


@dataclass(frozen=True, eq=False)
class Linked:
    """What other tasks add to a search.

    Attributes:
        history: Theirs and then the task's own. A task that has predicted nothing is left out.
        weights: Of each task, from 0 to 1.
        first: The candidate that last worked in the target for one of them, to be tried first.
    """

    history: History
    weights: list[float]
    first: int | None


def link(history: History, tasks: Ints, count: int, candidates: Floats) -> Linked:
    """``tasks`` (N,) holds each rollout's task: 0, 1 and so on, and ``count`` for its own."""
    ran = history.outcomes != Outcome.INFEASIBLE
    own = history.select(ran & (tasks == count))
    ours = _counts(own) if len(own) else None
    weights, slopes, doubts, firsts = (tasks == count).astype(float), [], 0.0, []
    for task in range(count):
        rows = ran & (tasks == task)
        theirs = history.select(rows)
        chances = _slope_chances(ours, _counts(theirs)) if ours and len(theirs) else _SLOPE_PRIOR
        slopes.append(float(chances @ _SLOPES))
        if slopes[-1] >= _LEAST_WEIGHT and len(theirs):
            # A weight that seldom changes lets searches share a fit.
            weights[rows] = 2 ** np.round(np.log2(slopes[-1])) * _worth(theirs)
            doubts += weights[rows].sum() * chances[0] / chances[1:].sum()
            firsts.append(_last_that_worked(theirs, candidates))
    weighted = replace(history, weights=weights, doubt=doubts / max(weights[ran].sum(), 1e-9))
    first = next((each for each in firsts if each is not None), None)
    is_new_here = not (own.contexts == own.target).any()
    return Linked(weighted.select(weights > 0), slopes, first if is_new_here else None)


def _counts(history: History) -> Counts:
    # Every so many, since the latest alone may all be production runs of one pose.
    sample = history.select(slice(None, None, len(history) // _SAMPLED + 1)).executed()
    won = (sample.outcomes == Outcome.SUCCESS).astype(float)
    return Counts.of(Rollouts(sample.points, sample.contexts, np.array([won, 1 - won])), _SITES)


def _slope_chances(ours: Counts, theirs: Counts) -> Floats:
    """The posterior of the slope. A pose in a context counts once, however often it ran."""
    length = usual_lengths(ours.sites.shape[1]) / 2.5
    nearness = rbf(squared_distances(ours.sites / length, theirs.sites / length))
    wins, losses = theirs.by_site(1 / theirs.results.sum(axis=0)) @ nearness.T
    lead = logit((wins + _BASE_RATE) / (wins + losses + 1)) - logit(_BASE_RATE)
    odds = logit(_BASE_RATE) + _LEVELS[:, None, None] + _SLOPES[:, None] * lead
    wins, losses = ours.by_site(1 / ours.results.sum(axis=0))
    logs = log_expit(odds) @ wins + log_expit(-odds) @ losses
    logs += np.log(_SLOPE_PRIOR) - 0.5 * (_LEVELS[:, None] / _LEVEL_SPREAD) ** 2
    return np.asarray(softmax(logs).sum(axis=0))


def _worth(theirs: History) -> Floats:
    here = theirs.contexts == theirs.target
    worth = np.full(len(theirs), min(1.0, 2 ** np.round(np.log2(_WORTH_IN_ALL / len(theirs)))))
    _, pose, runs = np.unique(theirs.points[here], False, True, True, axis=0)
    worth[here] = np.minimum(1, _WORTH_AT_A_POSE / runs[pose])
    return worth


def _last_that_worked(theirs: History, candidates: Floats) -> int | None:
    """An answer is the pose that ran last, and that seldom failed."""
    here = theirs.select(theirs.contexts == theirs.target)
    at = candidate_at(here.points, candidates)
    at, won = at[at >= 0], here.outcomes[at >= 0]
    wins, runs = np.bincount(at, won)[at], np.bincount(at)[at]
    worked = at[(wins >= 2) & (wins >= RELIABLE * runs)]
    return int(worked[-1]) if len(worked) else None
