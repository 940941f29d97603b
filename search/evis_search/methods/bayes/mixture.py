"""What is believed of one stage in the target: a mixture of Gaussian processes."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, softmax

from evis_search.history import Floats
from evis_search.methods.bayes.components import from_history, without_history
from evis_search.methods.bayes.counts import Counts, Rollouts
from evis_search.methods.bayes.likelihood import Absorbed, bin_masses, edges_under, likelihood

_OWN_SITES = 192


@dataclass(frozen=True, eq=False)
class Posterior:
    """(members,) weights with (members, K) latent means and variances.

    The first ``informed`` members rest on history. ``edges`` are those under their ``ceilings``.
    ``exact`` holds the bin masses of the candidate tried last, which a normal fits badly.
    """

    weights: Floats
    mean: Floats
    variance: Floats
    informed: int
    ceilings: Floats
    edges: Floats
    exact: tuple[int, Floats] | None = None

    def expected(self) -> Floats:
        rates = ndtr(self.mean / np.sqrt(1 + self.variance))
        return np.asarray((self.weights * self.ceilings) @ rates)

    def from_history(self) -> "Posterior":
        """Without the members that hedge against history, unless there are no others."""
        weights = self.weights * (self.ceilings == 1)
        weights[self.informed or len(weights) :] = 0.0
        return replace(self, weights=weights / weights.sum())

    def nudged(self, nudge: Floats) -> "Posterior":
        """With the means of the members without history shifted."""
        mean = self.mean.copy()
        mean[self.informed :] += nudge
        return replace(self, mean=mean)

    def promise(self) -> Floats:
        """(K,) roughly the chance of a high success rate: cheap, for a shortlist."""
        return np.asarray(self.weights @ ndtr((self.mean - 1.0) / np.sqrt(0.2 + self.variance)))

    def masses(self, candidates: list[int]) -> Floats:
        each = bin_masses(
            self.mean[:, candidates], self.variance[:, candidates], self.edges[:, None]
        )
        masses: Floats = np.einsum("m,mkb->kb", self.weights, each)
        if self.exact and self.exact[0] in candidates:
            masses[candidates.index(self.exact[0])] = self.exact[1]
        return masses


class Belief:
    """Fitted before the search; ``after`` adds the search's own rollouts."""

    def __init__(
        self, rollouts: Rollouts, features: Floats, target: int, candidates: Floats, stages: int
    ):
        is_own = rollouts.contexts == target
        own = None
        self._points = candidates
        if is_own.any() and not is_own.all():
            own = Counts.of(rollouts.select(is_own), _OWN_SITES)
            self._points = np.vstack([candidates, own.sites])
        members = from_history(rollouts, features, target, self._points, stages)
        self._informed = len(members)
        self._members = members + without_history(self._points, stages)
        self.names = [member.name for member in self._members]

        weights = np.array([member.weight for member in self._members])
        mean = np.array([member.mean for member in self._members])
        # Members share parts, so each part is evaluated once and mixed by (members, parts) loads.
        self._deviations = list(dict.fromkeys(member.deviation for member in self._members))
        self._surfaces = list(dict.fromkeys(m.surface for m in self._members if m.surface))
        self._loads = np.array(
            [
                [m.straying**2 * (m.deviation is each) for each in self._deviations]
                + [m.gain**2 * (m.surface is each) for each in self._surfaces]
                + [m.drift**2 * (m.surface is each) for each in self._surfaces]
                for m in self._members
            ]
        )
        variances = [deviation.variance(self._points) for deviation in self._deviations]
        variances += [surface.variance for surface in self._surfaces]
        variances += [(surface.slopes**2).sum(axis=1) for surface in self._surfaces]
        variance = self._loads @ np.array(variances)
        ceilings = np.array([member.ceiling for member in self._members])
        edges = edges_under(ceilings)
        self._own: Absorbed | None = None
        if own:
            # Members without history stay without it, in case the context has changed since.
            seen = slice(self._informed)
            order = np.argsort(own.results.sum(axis=0), kind="stable")[::-1]
            at = (len(candidates) + own.site[order]).tolist()
            rows, chances = self._covariance(at)[seen], likelihood(*own.results[:, order])
            self._own = Absorbed(mean[seen], variance[seen], rows, at, chances, edges[seen])
            mean[seen], variance[seen] = self._own.mean, self._own.variance
            shares = softmax(np.log(weights[seen]) + self._own.log_evidence)
            weights[seen] = weights[seen].sum() * (shares + 1e-9)
        self._size = len(candidates)
        self.before = Posterior(
            weights / weights.sum(),
            mean[:, : self._size],
            variance[:, : self._size],
            self._informed,
            ceilings,
            edges,
        )
        self._row = lru_cache(maxsize=64)(self._compute_row)

    def _covariance(self, at: list[int]) -> Floats:
        """(members, len(at), points), before the target's own history."""
        parts = [deviation(self._points[at], self._points) for deviation in self._deviations]
        parts += [surface.covariance(at) for surface in self._surfaces]
        parts += [surface.slopes[at] @ surface.slopes.T for surface in self._surfaces]
        mixed: Floats = self._loads @ np.array(parts).reshape(len(parts), -1)
        return mixed.reshape(len(mixed), len(at), -1)

    def _compute_row(self, candidate: int) -> Floats:
        """(members, 1, K) one candidate's covariance with all, before the search."""
        row = self._covariance([candidate])
        if self._own:
            loads = self._own.shrinks * self._own.directions[:, :, candidate]
            row[: self._informed] -= loads[:, None, :] @ self._own.directions
        return row[:, :, : self._size]

    def after(self, tried: list[int], results: Floats) -> Posterior:
        """The belief given (2, len(tried)) passes and failures. The last tried stays exact."""
        if not tried:
            return self.before
        rows = np.concatenate([self._row(candidate) for candidate in tried], axis=1)
        before = self.before
        chances = likelihood(*results)
        absorbed = Absorbed(before.mean, before.variance, rows, tried, chances, before.edges)
        weights = before.weights * np.exp(absorbed.log_evidence - absorbed.log_evidence.max())
        weights /= weights.sum()
        exact = (weights / absorbed.last.sum(axis=1)) @ absorbed.last
        return replace(
            before,
            weights=weights,
            mean=absorbed.mean,
            variance=absorbed.variance,
            exact=(tried[-1], exact),
        )
