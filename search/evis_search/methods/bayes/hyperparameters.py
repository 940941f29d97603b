"""Learns the kernel of history's shared surface by maximising its marginal likelihood."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import expit

from evis_search.history import Floats
from evis_search.methods.bayes.ep import Propagation, Regression
from evis_search.methods.bayes.kernel import Kernel, rbf, spike, usual_lengths
from evis_search.methods.sites import squared_distances

_STEPS = 14
_MIRROR_STEP = 7
# Reflections are looked for among this many dimensions, those with the shortest lengths.
_MIRROR_DIMENSIONS = 4
# Log-normal priors, wide enough that a few dozen rollouts outweigh them.
_USUAL_SMOOTH, _USUAL_ROUGH, _USUAL_SYMMETRY_ODDS, _LEVEL = 1.5, 0.3, 4.0, 2.0
_PRIOR_WIDTH = 0.8


def learn_kernel(sites: Floats, propagation: Propagation) -> Kernel:
    """Alternates sweeps of ``propagation`` with sign-based gradient steps (Rprop)."""
    offsets = np.zeros(sites.shape[1] + 3)
    steps: Floats = np.full(len(offsets), 0.15)
    previous: Floats = np.zeros(len(offsets))
    mirror = None
    covariance = kernel_at(offsets, mirror)(sites, sites)
    for _ in range(2):
        propagation.refine(propagation.regress(covariance))
    for step in range(_STEPS):
        if step == _MIRROR_STEP:
            mirror = _best_mirror(kernel_at(offsets, None), sites, propagation)
        kernel = kernel_at(offsets, mirror)
        regression = propagation.regress(kernel(sites, sites))
        gradient = evidence_gradient(kernel, sites, regression) - offsets / _PRIOR_WIDTH**2
        propagation.refine(regression)
        agreement = np.sign(gradient * previous)
        steps = np.minimum(steps * np.choose(agreement.astype(int) + 1, (0.5, 1.0, 1.2)), 0.3)
        offsets += np.sign(gradient) * steps
        previous = gradient
    return kernel_at(offsets, mirror)


def kernel_at(offsets: Floats, mirror: Floats | None) -> Kernel:
    """The kernel whose log parameters lie ``offsets`` from the usual ones."""
    *lengths, smooth, rough, odds = np.exp(offsets)
    symmetry = float(expit(np.log(_USUAL_SYMMETRY_ODDS * odds)))
    return Kernel(
        usual_lengths(len(lengths)) * lengths,
        _LEVEL,
        _USUAL_SMOOTH * smooth,
        _USUAL_ROUGH * rough,
        mirror,
        symmetry,
    )


def evidence_gradient(kernel: Kernel, sites: Floats, regression: Regression) -> Floats:
    """With respect to the logs of the lengths, smooth, rough, and the odds of symmetry."""
    sensitivity = np.outer(regression.weights, regression.weights)
    sensitivity -= regression.whitener.T @ regression.whitener
    scaled = kernel.scaled(sites)

    def of_rbf(others: Floats, distances: Floats, variance: float) -> tuple[Floats, float]:
        terms = sensitivity * rbf(distances)
        totals = terms.sum(axis=1)
        lengths = totals @ scaled**2 - (scaled * (terms @ others)).sum(axis=0)
        return variance * lengths, variance * float(totals.sum())

    distances = squared_distances(scaled, scaled)
    lengths, smooth = of_rbf(scaled, distances, kernel.smooth**2)
    rough = kernel.rough**2 * float(np.vdot(sensitivity, spike(distances)))
    symmetry = 0.0
    if kernel.mirror is not None:
        images = scaled * kernel.mirror
        variance = kernel.smooth**2 * kernel.symmetry
        more_lengths, more_smooth = of_rbf(images, squared_distances(scaled, images), variance)
        lengths, smooth = lengths + more_lengths, smooth + more_smooth
        symmetry = 0.5 * more_smooth * (1 - kernel.symmetry)
    return np.append(lengths, (smooth, rough, symmetry))


def _best_mirror(kernel: Kernel, sites: Floats, propagation: Propagation) -> Floats | None:
    """The reflection that history supports, if one beats having none at even prior odds."""
    dimensions = np.argsort(kernel.lengths)[:_MIRROR_DIMENSIONS]
    mirrors = [
        np.where(np.isin(np.arange(sites.shape[1]), flipped), -1.0, 1.0)
        for size in (1, 2, 3)
        for flipped in combinations(dimensions, size)
    ]

    def evidence(mirror: Floats | None) -> float:
        return propagation.regress(replace(kernel, mirror=mirror)(sites, sites)).log_evidence()

    gains = np.array([evidence(mirror) for mirror in mirrors]) - evidence(None)
    return mirrors[gains.argmax()] if gains.max() > np.log(len(mirrors)) else None
