"""A posterior over the latent success value at fixed points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evis_search.history import Floats
from evis_search.memory import cached_up_to
from evis_search.methods.bayes.counts import content_key
from evis_search.methods.bayes.ep import ExpectationPropagation, Regression
from evis_search.methods.bayes.kernel import Kernel

_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Surface:
    """The covariance of the P points is the kernel's less V V' for each V in ``explained``."""

    kernel: Kernel
    points: Floats
    mean: Floats
    variance: Floats
    explained: tuple[Floats, ...]

    def covariance(self, rows: list[int]) -> Floats:
        covariance = self.kernel(self.points[rows], self.points)
        for factor in self.explained:
            covariance -= factor[rows] @ factor.T
        return covariance

    def given(
        self, regression: Regression, cross: Callable[[slice], Floats]
    ) -> tuple[Floats, Floats, tuple[Floats, ...]]:
        """Mean, variance and factors after ``regression``, a block of points at a time."""
        mean, variance = self.mean.copy(), self.variance.copy()
        explained = np.empty((len(mean), len(regression.weights)), dtype=np.float32)
        for block in _blocks(len(mean)):
            change, factor = regression.predict(cross(block))
            mean[block] += change
            variance[block] -= np.einsum("ij,ij->i", factor, factor)
            explained[block] = factor
        return mean, np.maximum(variance, 1e-6), (*self.explained, explained)


@dataclass(frozen=True, eq=False)
class FittedSurface(Surface):
    sites: Floats
    regression: Regression

    def extended(self, sites: Floats, counts: Floats) -> Surface:
        """With (2, S) more counts, at a cost that depends on these far more than on the first."""
        mean, factor = self.regression.predict(self.kernel(sites, self.sites))
        covariance = self.kernel(sites, sites) - factor @ factor.T
        regression = ExpectationPropagation(counts, mean).converge(covariance)
        shared = factor.T.astype(np.float32)

        def cross(block: slice) -> Floats:
            return self.kernel(self.points[block], sites) - self.explained[0][block] @ shared

        return Surface(self.kernel, self.points, *self.given(regression, cross))


def _blocks(size: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, size, _BLOCK)]


@cached_up_to(96, lambda kernel, *arrays: content_key(kernel.parameters(), *arrays))
def fit_surface(kernel: Kernel, sites: Floats, counts: Floats, points: Floats) -> FittedSurface:
    """The posterior given (2, S) passes and failures. Equal arguments share one result."""
    regression = ExpectationPropagation(counts).converge(kernel(sites, sites))
    prior = Surface(kernel, points, np.zeros(len(points)), kernel.variance(points), ())
    moments = prior.given(regression, lambda block: kernel(points[block], sites))
    return FittedSurface(kernel, points, *moments, sites, regression)
