"""The binomial likelihood of a success rate p = Phi(f), on fixed bins of the latent value f."""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from evis_search.history import Floats
from evis_search.qualification import RELIABLE

_WIDTH = 0.28
# One edge lies exactly at the reliable rate. The two outer bins are unbounded.
EDGES: Floats = ndtri(RELIABLE) + _WIDTH * np.arange(-13, 9)
RATES: Floats = ndtr(np.append(EDGES - _WIDTH / 2, EDGES[-1] + _WIDTH / 2))
LOG_RATES: Floats = np.log([RATES, 1 - RATES])


def bin_masses(mean: Floats, variance: Floats) -> Floats:
    """(..., bins) the mass that each normal distribution puts in each bin."""
    return _between(ndtr((EDGES - mean[..., None]) / np.sqrt(variance)[..., None]))


def _between(below: Floats) -> Floats:
    masses = np.empty((*below.shape[:-1], len(RATES)))
    masses[..., :-1] = below
    masses[..., -1] = 1.0
    masses[..., 1:] -= below
    return masses


def likelihood(wins: Floats, losses: Floats) -> Floats:
    """(..., bins) the chance of these counts in each bin, relative to the likeliest bin."""
    logs = wins[..., None] * LOG_RATES[0] + losses[..., None] * LOG_RATES[1]
    # The floor keeps a flat contradiction of the prior from dividing by zero.
    return np.asarray(np.exp(logs - logs.max(axis=-1, keepdims=True)) + 1e-12)


def product(first: Floats, second: Floats) -> Floats:
    """(n, bins) masses of the product of two independent rates."""
    pairs = first[:, :, None] * second[:, None, :]
    return pairs.reshape(len(first), -1) @ _product_table()


@cache
def _product_table() -> Floats:
    """Shares each product between the two bins either side of it, which keeps the mean."""
    products = np.outer(RATES, RATES).ravel()
    return np.column_stack([np.interp(products, RATES, row) for row in np.eye(len(RATES))])


class AssumedDensity:
    """Normal marginals at P points after binomial counts at T of them, by moment matching.

    Leading axes hold independent problems. Counts are taken in order, each through the exact
    moments of its binned likelihood, so a surprising count may widen a marginal.

    Attributes:
        mean, variance: (..., P).
        log_evidence: (...) the log chance of the counts, up to a constant that they alone decide.
        directions, shrinks: (..., T, P) and (..., T). The covariance has fallen by the sum of
            ``shrink * outer(direction, direction)``.
        last: (..., bins) the exact masses at the last of the T points.
    """

    def __init__(
        self,
        mean: Floats,
        variance: Floats,
        rows: Floats,
        at: list[int],
        likelihoods: Floats,
    ) -> None:
        """``rows`` (..., T, P) are the covariances of points ``at``, and are overwritten."""
        self.mean, self.directions = mean.copy(), rows
        self.shrinks = np.zeros(rows.shape[:-1])
        self.log_evidence = np.zeros(mean.shape[:-1])
        # Summing by parts turns integrals over bins into sums over the likelihood's jumps.
        drops = likelihoods[..., :-1] - likelihoods[..., 1:]
        for step, point in enumerate(at):
            direction = rows[..., step, :]
            if step:
                earlier = self.shrinks[..., None, :step] * rows[..., None, :step, point]
                direction -= (earlier @ rows[..., :step, :])[..., 0, :]
            spread = np.sqrt(np.maximum(direction[..., point], 1e-6))
            z = (EDGES - self.mean[..., point, None]) / spread[..., None]
            self.last = _between(ndtr(z)) * likelihoods[..., step, :]
            evidence = self.last.sum(axis=-1)
            pull = np.exp(-0.5 * z * z - 0.5 * np.log(2 * np.pi)) * drops[..., step, :]
            shift = -pull.sum(axis=-1) / evidence
            narrowing = shift**2 + (pull * z).sum(axis=-1) / evidence
            self.mean += (shift / spread)[..., None] * direction
            self.shrinks[..., step] = np.minimum(narrowing, 0.999) / spread**2
            self.log_evidence += np.log(evidence)
        fall = (self.shrinks[..., None, :] @ (rows * rows))[..., 0, :]
        self.variance = np.maximum(variance - fall, 1e-6)
