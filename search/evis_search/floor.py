"""Where the robot can park, learned from the starts that proved infeasible.

It is a Gaussian process on blocked (-1) and reached (+1). Other contexts give its prior mean.
"""

import numpy as np
from scipy.special import ndtr

from evis_search.evidence import Evidence
from evis_search.history import Floats, History, Mask, Outcome
from evis_search.methods.bayes.kernel import rbf
from evis_search.methods.sites import candidate_at, group_into_sites, squared_distances
from evis_search.space import SAME_START

# As shares of each range. Furniture is large, and turning on the spot seldom clears it.
_LENGTH, _ANGLE_LENGTH = 0.3, 1.0
_NOISE = 0.15
# The mean where nothing is known, and how far other contexts can move it.
_OPEN, _HINT = 0.7, 0.6
# A start is worth driving to if it has this chance of being free.
_WORTH_TRYING = 0.3
# What bounds its cost: the context's own latest rollouts and the sites that they are grouped into,
# a sample of other contexts' rollouts, and the search's latest starts.
_OWN_ROLLOUTS, _OWN_SITES, _OTHERS, _LATEST = 20_000, 192, 1500, 64


class Floor:
    """It does not change once made, so searches and threads may share it.

    Attributes:
        blocked: (K,) candidates that were infeasible when last tried in the searched context.
    """

    def __init__(self, history: History, candidates: Floats, is_angle: Mask) -> None:
        lengths = np.where(is_angle, _ANGLE_LENGTH, _LENGTH)
        is_own = history.contexts == history.target
        own, rows = history.select(is_own), np.flatnonzero(~is_own)
        others = history.select(rows[:: len(rows) // _OTHERS + 1])
        self.blocked = _last_seen_blocked(own, candidates)
        self._points = candidates / lengths

        own = own.select(slice(-_OWN_ROLLOUTS, None))
        reached = (own.outcomes != Outcome.INFEASIBLE).astype(float)
        sites, site_of = group_into_sites(own.points.clip(-9, 9), reached, _OWN_SITES)
        sites, seen = sites / lengths, np.bincount(site_of, 2 * reached - 1) / np.bincount(site_of)
        prior = _usual(others, lengths, np.vstack([sites, self._points]))
        root = np.linalg.cholesky(_kernel(sites, sites) + _NOISE * np.eye(len(sites)))
        self._explained = np.linalg.solve(root, _kernel(sites, self._points))
        surprise = np.linalg.solve(root, seen - prior[: len(sites)])
        self._mean = prior[len(sites) :] + surprise @ self._explained
        self._variance = 1 - (self._explained**2).sum(axis=0)
        self._is_warned = bool((self._mean < _OPEN / 2).any())

    def chances(self, evidence: Evidence) -> Floats:
        """(K,) that each candidate is free, given this search's attempts too."""
        seen = {t.candidate: t.outcome for t in evidence.judged if t.purpose == "discovery"}
        tried = list(seen)[-_LATEST:]
        labels = np.array([-1.0 if seen[each] == Outcome.INFEASIBLE else 1.0 for each in tried])
        rows = _kernel(self._points[tried], self._points)
        rows -= self._explained[:, tried].T @ self._explained
        gains = np.linalg.solve(rows[:, tried] + _NOISE * np.eye(len(tried)), rows)
        mean = self._mean + (labels - self._mean[tried]) @ gains
        variance = self._variance - np.einsum("ij,ij->j", rows, gains)
        return np.asarray(ndtr(mean / np.sqrt(variance + _NOISE)))

    def worth_trying(self, evidence: Evidence, allowed: Mask) -> Mask:
        """Those of ``allowed`` that may well be free or, if none may, the likeliest."""
        if not allowed.any() or not (self._is_warned or evidence.failed_to_park):
            return allowed
        chances = self.chances(evidence)
        # Starts that have only failed are known to be free, and must not crowd out new ones.
        best = chances[evidence.least_tried(allowed)].max()
        return allowed & (chances >= min(_WORTH_TRYING, 0.8 * best))


def _kernel(first: Floats, second: Floats) -> Floats:
    return rbf(squared_distances(first, second))


def _usual(others: History, lengths: Floats, points: Floats) -> Floats:
    """The prior mean: lower where other contexts' starts were blocked."""
    was_blocked = others.outcomes == Outcome.INFEASIBLE
    if not was_blocked.any():
        return np.full(len(points), _OPEN)
    past, shares = 3 * others.points.clip(-9, 9) / lengths, []
    for start in range(0, len(points), 2048):
        weights = _kernel(3 * points[start : start + 2048], past)
        shares.append(weights @ was_blocked / (weights.sum(axis=1) + 0.5))
    return np.asarray(_OPEN - 2 * _HINT * np.concatenate(shares))


def _last_seen_blocked(own: History, candidates: Floats) -> Mask:
    """A parking failure among many good runs of a pose, as in production, does not block it."""
    blocked = np.zeros(len(candidates), bool)
    if (own.outcomes == Outcome.INFEASIBLE).any():
        at = candidate_at(own.points, candidates, SAME_START)
        at, failed = at[at >= 0], own.outcomes[at >= 0] == Outcome.INFEASIBLE
        blocked[at] = failed
        blocked &= 2 * np.bincount(at, failed, len(blocked)) >= np.bincount(
            at, minlength=len(blocked)
        )
    return blocked
