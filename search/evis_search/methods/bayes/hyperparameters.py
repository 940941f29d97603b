"""What `evis-bayes` learns from history: the kernel's hyperparameters, and the transfer's."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from scipy.special import expit

from evis_search.features import standardise
from evis_search.history import Floats, Ints
from evis_search.methods.bayes.counts import Counts, Rollouts, content_key
from evis_search.methods.bayes.ep import ExpectationPropagation, Regression
from evis_search.methods.bayes.kernel import Kernel, rbf, spike, usual_lengths
from evis_search.methods.bayes.transfer import Transfer, learn_transfer
from evis_search.methods.sites import squared_distances

_SITES = 320
# Hyperparameters are learned again each time history has grown by this factor.
_GROWTH = 2**0.5
_STEPS = 14
_MIRROR_STEP = 7
# Reflections are looked for among this many dimensions, those with the shortest lengths.
_MIRROR_DIMENSIONS = 4
# Log-normal priors, wide enough that a few dozen rollouts outweigh them.
_USUAL_AMPLITUDE, _USUAL_NUGGET, _USUAL_SYMMETRY_ODDS, _BIAS = 1.5, 0.3, 4.0, 2.0
_PRIOR_WIDTH = 0.8


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    kernel: Kernel
    transfer: Transfer


def prefix_length(length: int) -> int:
    """The largest power of ``_GROWTH``, rounded, up to ``length``."""
    return round(math.pow(_GROWTH, int(math.log(length, _GROWTH) + 1e-9)))


def learn_hyperparameters(
    rollouts: Rollouts, features: Floats, *, mirrors: bool = True
) -> Hyperparameters:
    """Hyperparameters from the first :func:`prefix_length` rollouts.

    The result depends on that prefix alone, so remembering it changes no search.
    """
    prefix = rollouts.select(slice(prefix_length(len(rollouts))))
    # Number contexts by first appearance, since callers number them as they please.
    used, first, context_of = np.unique(prefix.contexts, return_index=True, return_inverse=True)
    order = np.argsort(first)
    contexts = np.argsort(order)[context_of]
    return _learn(prefix.points, contexts, prefix.results, features[used[order]], mirrors)


@cached(LRUCache(256), lambda *given: (content_key(*given[:-1]), given[-1]), Lock())
def _learn(
    points: Floats, contexts: Ints, results: Floats, features: Floats, mirrors: bool
) -> Hyperparameters:
    counts = Counts.of(Rollouts(points, contexts, results), _SITES)
    ep = ExpectationPropagation(counts.by_site(counts.weight))
    kernel = learn_kernel(counts.sites, ep, mirrors)
    ep.converge(kernel(counts.sites, counts.sites))
    transfer = learn_transfer(kernel, counts, ep, standardise(features, features))
    return Hyperparameters(kernel, transfer)


def learn_kernel(sites: Floats, ep: ExpectationPropagation, mirrors: bool) -> Kernel:
    """Alternates sweeps of ``ep`` with sign-based gradient steps (Rprop)."""
    offsets = np.zeros(sites.shape[1] + 3)
    steps: Floats = np.full(len(offsets), 0.15)
    previous: Floats = np.zeros(len(offsets))
    mirror = None
    covariance = kernel_at(offsets, mirror)(sites, sites)
    for _ in range(2):
        ep.refine(ep.regress(covariance))
    for step in range(_STEPS):
        if mirrors and step == _MIRROR_STEP:
            mirror = _best_mirror(kernel_at(offsets, None), sites, ep)
        kernel = kernel_at(offsets, mirror)
        regression = ep.regress(kernel(sites, sites))
        gradient = evidence_gradient(kernel, sites, regression) - offsets / _PRIOR_WIDTH**2
        ep.refine(regression)
        agreement = np.sign(gradient * previous)
        steps = np.minimum(steps * np.choose(agreement.astype(int) + 1, (0.5, 1.0, 1.2)), 0.3)
        offsets += np.sign(gradient) * steps
        previous = gradient
    return kernel_at(offsets, mirror)


def kernel_at(offsets: Floats, mirror: Floats | None) -> Kernel:
    """The kernel whose log parameters lie ``offsets`` from the usual ones."""
    *lengths, amplitude, nugget, odds = np.exp(offsets)
    symmetry = float(expit(np.log(_USUAL_SYMMETRY_ODDS * odds)))
    return Kernel(
        usual_lengths(len(lengths)) * lengths,
        _BIAS,
        _USUAL_AMPLITUDE * amplitude,
        _USUAL_NUGGET * nugget,
        mirror,
        symmetry,
    )


def evidence_gradient(kernel: Kernel, sites: Floats, regression: Regression) -> Floats:
    """With respect to the logs of the lengths, amplitude, nugget, and the odds of symmetry."""
    sensitivity = np.outer(regression.weights, regression.weights)
    sensitivity -= regression.whitener.T @ regression.whitener
    scaled = kernel.scaled(sites)

    def of_rbf(others: Floats, distances: Floats, variance: float) -> tuple[Floats, float]:
        terms = sensitivity * rbf(distances)
        totals = terms.sum(axis=1)
        lengths = totals @ scaled**2 - (scaled * (terms @ others)).sum(axis=0)
        return variance * lengths, variance * float(totals.sum())

    distances = squared_distances(scaled, scaled)
    lengths, amplitude = of_rbf(scaled, distances, kernel.amplitude**2)
    nugget = kernel.nugget**2 * float(np.vdot(sensitivity, spike(distances)))
    symmetry = 0.0
    if kernel.mirror is not None:
        images = scaled * kernel.mirror
        variance = kernel.amplitude**2 * kernel.symmetry
        more_lengths, more_amplitude = of_rbf(images, squared_distances(scaled, images), variance)
        lengths, amplitude = lengths + more_lengths, amplitude + more_amplitude
        symmetry = 0.5 * more_amplitude * (1 - kernel.symmetry)
    return np.append(lengths, (amplitude, nugget, symmetry))


def _best_mirror(kernel: Kernel, sites: Floats, ep: ExpectationPropagation) -> Floats | None:
    """The reflection that history supports, if one beats having none at even prior odds."""
    dimensions = np.argsort(kernel.lengths)[:_MIRROR_DIMENSIONS]
    mirrors = [
        np.where(np.isin(np.arange(sites.shape[1]), flipped), -1.0, 1.0)
        for size in (1, 2, 3)
        for flipped in combinations(dimensions, size)
    ]

    def evidence(mirror: Floats | None) -> float:
        return ep.regress(replace(kernel, mirror=mirror)(sites, sites)).log_evidence()

    gains = np.array([evidence(mirror) for mirror in mirrors]) - evidence(None)
    return mirrors[gains.argmax()] if gains.max() > np.log(len(mirrors)) else None
