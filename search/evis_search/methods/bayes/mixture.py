"""The model of one stage in the target: a mixture of Gaussian processes."""

from dataclasses import dataclass, replace
from threading import Lock

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from scipy.special import ndtr

from evis_search.history import Floats, History
from evis_search.methods.bayes.components import from_history, without_history
from evis_search.methods.bayes.counts import Counts, Rollouts
from evis_search.methods.bayes.likelihood import AssumedDensity, bin_masses, likelihood
from evis_search.methods.bayes.settings import Settings

# Each site of the target's own history takes a row over all candidates, at every stage.
_OWN_SITES, _OWN_CELLS = 192, 2**22
_ROWS_KEPT = 56


@dataclass(frozen=True, eq=False)
class Posterior:
    """(components,) weights with (components, K) latent means and variances.

    The last component explores. The one before it, if there is one, rests on history.
    ``exact`` holds the bin masses of the candidate tried last, which a normal fits badly.
    """

    weights: Floats
    mean: Floats
    variance: Floats
    exact: tuple[int, Floats] | None = None

    def expected(self) -> Floats:
        return np.asarray(self.weights @ ndtr(self.mean / np.sqrt(1 + self.variance)))

    def from_history(self) -> "Posterior":
        """Without the component that hedges against history, unless there is no other."""
        return replace(self, weights=np.eye(len(self.weights))[0])

    def favouring(self, candidate: int, bonus: float) -> "Posterior":
        """With that candidate's mean raised in the exploring component."""
        mean = self.mean.copy()
        mean[-1, candidate] += bonus
        return replace(self, mean=mean)

    def score(self) -> Floats:
        """(K,) roughly the chance of a high success rate: cheap, for a shortlist."""
        return np.asarray(self.weights @ ndtr((self.mean - 1.0) / np.sqrt(0.2 + self.variance)))

    def masses(self, candidates: list[int]) -> Floats:
        each = bin_masses(self.mean[:, candidates], self.variance[:, candidates])
        masses: Floats = np.einsum("m,mkb->kb", self.weights, each)
        if self.exact and self.exact[0] in candidates:
            masses[candidates.index(self.exact[0])] = self.exact[1]
        return masses


class Mixture:
    """Fitted before the search; ``after`` adds the search's own rollouts."""

    def __init__(
        self,
        rollouts: Rollouts,
        history: History,
        candidates: Floats,
        stages: int,
        settings: Settings,
    ):
        is_own = rollouts.contexts == history.target
        own = None
        self._points = points = candidates
        if is_own.any() and not is_own.all():
            affordable = _OWN_CELLS // (len(candidates) * stages)
            own = Counts.of(rollouts.select(is_own), max(min(_OWN_SITES, affordable), 8))
            self._points = points = np.vstack([candidates, own.sites])
        self.components = [without_history(points, stages, settings)]
        weights: Floats = np.ones(1)
        if len(rollouts):
            known = history.features, history.target
            self.components.insert(0, from_history(rollouts, *known, points, stages, settings))
            weights = np.array([1, settings.exploring_odds + history.doubt])
        mean = np.array([component.mean for component in self.components])
        variance = np.array([component.variance(points) for component in self.components])
        self._own: AssumedDensity | None = None
        if own:
            # The exploring component stays without it, in case the context has changed since.
            order = np.argsort(own.results.sum(axis=0), kind="stable")[::-1]
            at = (len(candidates) + own.site[order]).tolist()
            chances = likelihood(*own.results[:, order])
            self._own, unguided = (
                AssumedDensity(means, variances, component.covariance(points, at), at, chances)
                for component, means, variances in zip(self.components, mean, variance, strict=True)
            )
            mean[0], variance[0] = self._own.mean, self._own.variance
            # Where other contexts have predicted this one badly, they are likelier to be no guide.
            weights[1] *= np.exp(np.clip(unguided.log_evidence - self._own.log_evidence, 0, 5))
        self._size = size = len(candidates)
        self.before = Posterior(weights / weights.sum(), mean[:, :size], variance[:, :size])
        self._rows: LRUCache[int, NDArray[np.float32]] = LRUCache(_ROWS_KEPT)
        self._lock = Lock()

    @property
    def room_to_grow(self) -> int:
        """The bytes that its kept rows can come to."""
        return _ROWS_KEPT * self.before.mean.size * 4

    def _row(self, candidate: int) -> NDArray[np.float32]:
        # A caching decorator would tie this object into a cycle, and keep it long after its search.
        with self._lock:
            if candidate not in self._rows:
                self._rows[candidate] = self._compute_row(candidate)
            return self._rows[candidate]

    def _compute_row(self, candidate: int) -> NDArray[np.float32]:
        """(components, 1, K) one candidate's covariance with all, before the search."""
        row = np.array([each.covariance(self._points, [candidate]) for each in self.components])
        if self._own:
            row[0] -= self._own.shrinks * self._own.directions[:, candidate] @ self._own.directions
        return row[:, :, : self._size].astype(np.float32)

    def after(self, tried: list[int], results: Floats) -> Posterior:
        """The posterior given (2, len(tried)) passes and failures. The last tried stays exact."""
        if not tried:
            return self.before
        rows = np.concatenate([self._row(candidate) for candidate in tried], axis=1, dtype=float)
        before = self.before
        chances = likelihood(*results)
        filtered = AssumedDensity(before.mean, before.variance, rows, tried, chances)
        weights = before.weights * np.exp(filtered.log_evidence - filtered.log_evidence.max())
        weights /= weights.sum()
        exact = (weights / filtered.last.sum(axis=1)) @ filtered.last
        return Posterior(weights, filtered.mean, filtered.variance, (tried[-1], exact))
