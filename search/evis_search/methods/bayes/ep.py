"""Expectation propagation for a Gaussian process with a probit likelihood."""

from functools import cached_property

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri
from scipy.special import log_ndtr

from evis_search.history import Floats

_SIGNS = np.array([[1.0], [-1.0]])
_DAMPING = 0.85
_SWEEPS = 12
_TOLERANCE = 0.05


class Regression:
    """Gaussian process regression on pseudo-observations, given as (S,) natural parameters.

    Attributes:
        weights: (S,) the mean anywhere moves by its covariance with the sites times these.
    """

    def __init__(
        self, covariance: Floats, precision: Floats, shift: Floats, mean: Floats | float = 0.0
    ) -> None:
        self.noise = 1 / np.maximum(precision, 1e-5)
        self._prior_mean = mean
        self.observed = shift * self.noise - mean
        noisy = covariance.copy()
        noisy.flat[:: len(noisy) + 1] += self.noise + 1e-8
        self._factor: Floats = dpotrf(noisy.T, lower=1, overwrite_a=1)[0]
        self.weights: Floats = dpotrs(self._factor, self.observed, lower=1)[0]

    @cached_property
    def whitener(self) -> Floats:
        """The inverse Cholesky factor of the covariance plus their noise."""
        return np.asarray(dtrtri(self._factor, lower=1)[0])

    def log_evidence(self) -> float:
        return float(-np.log(self._factor.diagonal()).sum() - 0.5 * self.observed @ self.weights)

    def marginals(self) -> tuple[Floats, Floats]:
        """The posterior mean and variance at the sites."""
        inverse_diagonal = np.einsum("ij,ij->j", self.whitener, self.whitener)
        variance = np.maximum(self.noise - self.noise**2 * inverse_diagonal, 1e-9)
        return self._prior_mean + self.observed - self.noise * self.weights, variance

    def predict(self, cross: Floats) -> tuple[Floats, Floats]:
        """The change of mean at P points, and V (P, S): their covariance has fallen by V V'.

        ``cross`` (P, S) is their prior covariance with the sites.
        """
        return cross @ self.weights, dtrsm(1.0, self._factor, cross.T, lower=1).T


class ExpectationPropagation:
    """Normal site approximations of the probit likelihood: one for passes, one for failures.

    Every pass at a site shares one approximation, so the cost does not grow with repeats.
    """

    def __init__(self, counts: Floats, prior_mean: Floats | float = 0.0) -> None:
        self.counts, self._prior_mean = counts, prior_mean
        # Start from each site's own rate, as if its prior were wide.
        rate = (counts[0] + 0.25) / (counts.sum(axis=0) + 0.5)
        self.precision, self.shift = np.zeros(counts.shape), np.zeros(counts.shape)
        self._match(0.8 * np.log(rate / (1 - rate)), 1 / (1 + counts.sum(axis=0)), 1.0)

    def regress(self, covariance: Floats, counts: Floats | None = None) -> Regression:
        counts = self.counts if counts is None else counts
        precision, shift = (counts * self.precision).sum(axis=0), (counts * self.shift).sum(axis=0)
        return Regression(covariance, precision, shift, self._prior_mean)

    def refine(self, regression: Regression) -> Floats:
        """One parallel sweep. Returns the posterior mean that it started from."""
        mean, variance = regression.marginals()
        self._match(mean, variance, _DAMPING)
        return mean

    def _match(self, mean: Floats, variance: Floats, step: float) -> None:
        share = np.minimum(self.counts, 1.0)
        cavity_variance = 1 / np.maximum(1 / variance - share * self.precision, 1e-3)
        cavity_mean = cavity_variance * (mean / variance - share * self.shift)
        spread = np.sqrt(1 + cavity_variance)
        z = np.clip(_SIGNS * cavity_mean / spread, -20, 20)
        hazard = np.exp(-0.5 * z * z - 0.5 * np.log(2 * np.pi) - log_ndtr(z))
        slope, curvature = _SIGNS * hazard / spread, hazard * (z + hazard) / spread**2
        kept = 1 - curvature * cavity_variance
        self.precision += step * (curvature / kept - self.precision)
        self.shift += step * ((slope + curvature * cavity_mean) / kept - self.shift)

    def converge(self, covariance: Floats) -> Regression:
        previous: Floats = np.full(self.counts.shape[1], np.inf)
        for _ in range(_SWEEPS):
            regression = self.regress(covariance)
            mean = self.refine(regression)
            # Deep in the failing region the latent value settles slowly and decides nothing.
            mean = mean.clip(-2, 3)
            if np.abs(mean - previous).max() < _TOLERANCE:
                break
            previous = mean
        return regression
