"""Learns how far a context deviates from the others, by predicting each from the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import logsumexp, softmax

from evis_search.features import feature_distances
from evis_search.history import Floats, Ints
from evis_search.methods.bayes.counts import Counts
from evis_search.methods.bayes.ep import ExpectationPropagation
from evis_search.methods.bayes.kernel import Kernel, rbf, spike
from evis_search.methods.bayes.likelihood import AssumedDensity, likelihood
from evis_search.methods.sites import squared_distances

_HELD_OUT = 16
# A held-out context is scored where the others expect most success, as a search would be.
_CELLS = 24
_DRAWS = 32
# A log-normal prior on a deviation's bias, amplitude and nugget, and on its length as a multiple
# of the surface's.
_USUAL = np.array([0.35, 0.4, 0.22, 1.0])
_PRIOR_WIDTH = np.array([0.8, 0.8, 0.8, 0.5])
_FEATURES = 6


@dataclass(frozen=True, eq=False)
class Transfer:
    """How history carries over to a new context.

    Attributes:
        deviation: The covariance of a context's departure from the shared surface.
        features: The feature columns that pick out similar contexts; may be none.
        retrieval: The chance that weighting contexts by those beats pooling them evenly.
    """

    deviation: Kernel
    features: tuple[int, ...] = ()
    retrieval: float = 0.0


def learn_transfer(
    kernel: Kernel, counts: Counts, ep: ExpectationPropagation, features: Floats
) -> Transfer:
    """``features`` (C, F) are standardised, with a row for each context in ``counts``."""
    if len(features) < 2:
        return _transfer(kernel, _USUAL)
    validation = _Validation(kernel, counts, ep)
    pooled = validation.predict(lambda _: np.ones(len(features)))
    # Two rounds of importance sampling, the second narrowed about the first's posterior mean.
    centre = np.zeros(len(_USUAL))
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(_USUAL)))
    draws = np.vstack([half, -half]) / half.std(axis=0)
    for width in (1.0, 0.5):
        offsets = centre + width * draws
        evidence = validation.log_evidence(pooled, _USUAL * np.exp(offsets * _PRIOR_WIDTH))
        centre = softmax(evidence - 0.5 * (offsets**2 - draws**2).sum(axis=1)) @ offsets
    scales = _USUAL * np.exp(centre * _PRIOR_WIDTH)

    varied = [int(column) for column in np.flatnonzero(np.isfinite(features).any(axis=0))]
    if not varied or len(features) < 4:
        return _transfer(kernel, scales)
    subsets = sorted({tuple(varied), *((column,) for column in varied[:_FEATURES])})
    # If features explain part of the deviation, a smaller one should fit better.
    options = scales * np.array([[1, 1, 1, 1], [0.5, 0.5, 0.5, 1]])
    gains = np.empty(len(subsets))
    for index, subset in enumerate(subsets):
        prediction = validation.predict(partial(similarity, features[:, subset]))
        gains[index] = validation.log_evidence(prediction, options).max()
    gains -= validation.log_evidence(pooled, options).max() + np.log(len(subsets))
    retrieval = float(np.exp(gains.max() - logsumexp([0.0, gains.max()])))
    return replace(_transfer(kernel, scales), features=subsets[gains.argmax()], retrieval=retrieval)


def similarity(features: Floats, context: int) -> Floats:
    """(C,) weights up to 1 that favour about the nearest third of the other contexts."""
    distances = feature_distances(features, context)
    others = np.sort(np.delete(distances, context))
    reach = others[len(others) // 3] - others[0]
    excess = np.maximum(distances - others[0], 0)
    return np.asarray(np.exp(-np.minimum(excess / max(reach, 0.02), 30)))


def _transfer(kernel: Kernel, scales: Floats) -> Transfer:
    bias, amplitude, nugget, stretch = scales
    return Transfer(Kernel(kernel.lengths * stretch, bias, amplitude, nugget))


@dataclass(frozen=True, eq=False)
class _Prediction:
    """At each held-out context's cells."""

    mean: Floats
    covariance: Floats


class _Validation:
    """Held-out contexts, each with up to ``_CELLS`` cells, padded with empty ones."""

    def __init__(self, kernel: Kernel, counts: Counts, ep: ExpectationPropagation) -> None:
        self._counts, self._ep = counts, ep
        self._covariance = kernel(counts.sites, counts.sites)
        self._scaled = kernel.scaled(counts.sites)
        self.contexts = np.argsort(-np.bincount(counts.context), kind="stable")[:_HELD_OUT]
        self._size = min(_CELLS, int(np.bincount(counts.context).max()))
        self._cells: dict[int, Ints] = {}

    def predict(self, weights: Callable[[int], Floats]) -> _Prediction:
        """Each context's cells from the other contexts, weighted for it.

        The first call chooses the cells.
        """
        counts, means, covariances = self._counts, [], []
        for context in self.contexts.tolist():
            own = counts.context == context
            others = counts.by_site(counts.weight * weights(context)[counts.context] * ~own)
            regression = self._ep.regress(self._covariance, others)
            if context not in self._cells:
                cells = np.flatnonzero(own)
                score = self._covariance[counts.site[cells]] @ regression.weights
                self._cells[context] = cells[np.argsort(-score)[: self._size]]
            sites = self._sites(context)
            mean, explained = regression.predict(self._covariance[sites])
            means.append(mean)
            covariances.append(self._covariance[np.ix_(sites, sites)] - explained @ explained.T)
        return _Prediction(np.array(means), np.array(covariances))

    def _sites(self, context: int) -> Ints:
        return self._counts.site[np.resize(self._cells[context], self._size)]

    def log_evidence(self, prediction: _Prediction, scales: Floats) -> Floats:
        """(n,) how well each of the (n, 4) deviations explains the held-out counts."""
        results = np.zeros((2, len(self.contexts), self._size))
        distances = []
        for row, context in enumerate(self.contexts.tolist()):
            cells = self._cells[context]
            results[:, row, : len(cells)] = self._counts.results[:, cells]
            points = self._scaled[self._sites(context)]
            distances.append(squared_distances(points, points))
        bias, amplitude, nugget, stretch = (scales**2).T[:, :, None, None, None]
        gaps = np.array(distances) / stretch
        gain = 1 + bias + amplitude + nugget
        covariance = gain * prediction.covariance
        covariance += bias + amplitude * rbf(gaps) + nugget * spike(gaps)
        mean = np.sqrt(gain[..., 0]) * prediction.mean
        filtered = AssumedDensity(
            mean, mean, covariance, list(range(self._size)), likelihood(*results)
        )
        return np.asarray(filtered.log_evidence.sum(axis=1))
