"""The covariance of a latent success surface."""

from dataclasses import dataclass

import numpy as np

from evis_search.history import Floats
from evis_search.methods.sites import squared_distances


@dataclass(frozen=True, eq=False)
class Kernel:
    """k(x, x') = bias^2 + amplitude^2 (RBF(x, x') + symmetry RBF(x, Mx')) + nugget^2 [x = x'].

    Attributes:
        lengths: (d,) the RBF's length in each dimension, as a share of the range.
        bias: The standard deviation of a shift common to all points.
        amplitude: That of the smooth part.
        nugget: That of what a point shares with none but its closest neighbours.
        mirror: (d,) M: -1 for dimensions reflected about the middle of their range, else 1.
        symmetry: The correlation between a point and its reflection.
    """

    lengths: Floats
    bias: float
    amplitude: float
    nugget: float
    mirror: Floats | None = None
    symmetry: float = 0.0

    def parameters(self) -> Floats:
        scales = (self.bias, self.amplitude, self.nugget, self.symmetry)
        return np.concatenate([scales, self.lengths, () if self.mirror is None else self.mirror])

    def scaled(self, points: Floats) -> Floats:
        return (points - 0.5) / self.lengths

    def __call__(self, first: Floats, second: Floats) -> Floats:
        first, second = self.scaled(first), self.scaled(second)
        distances = squared_distances(first, second)
        shape = rbf(distances)
        if self.mirror is not None:
            shape += self.symmetry * rbf(squared_distances(first, second * self.mirror))
        return self.bias**2 + self.amplitude**2 * shape + self.nugget**2 * spike(distances)

    def variance(self, points: Floats) -> Floats:
        shape = np.ones(len(points))
        if self.mirror is not None:
            gaps = self.scaled(points) * (1 - self.mirror)
            shape += self.symmetry * rbf((gaps**2).sum(axis=1))
        return self.bias**2 + self.amplitude**2 * shape + self.nugget**2


def rbf(distances: Floats) -> Floats:
    # The cap keeps subnormal numbers, which are slow, out of the factorisations.
    return np.asarray(np.exp(-0.5 * np.minimum(distances, 80.0)))


def spike(distances: Floats) -> Floats:
    """Stands for [x = x'], yet holds for a pose that was rounded when written to a file."""
    return 1 / (1 + 4000 * distances)


def usual_lengths(dimensions: int) -> Floats:
    """A sixth of the cube's diagonal: the guess before any data."""
    return np.full(dimensions, np.sqrt(dimensions) / 6)
