"""One stage's rollouts as counts by context and site."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from evis_search.history import Floats, Ints, Mask
from evis_search.methods.sites import group_into_sites


@dataclass(frozen=True, eq=False)
class Rollouts:
    """Rollouts that reached a stage. ``results`` (2, N) holds each one's pass and fail shares."""

    points: Floats
    contexts: Ints
    results: Floats

    def __len__(self) -> int:
        return len(self.points)

    def select(self, rows: Mask | slice) -> "Rollouts":
        return Rollouts(self.points[rows], self.contexts[rows], self.results[:, rows])


@dataclass(frozen=True, eq=False)
class Counts:
    """Passes and failures in each occupied (context, site) cell.

    Attributes:
        sites: (S, d).
        context, site: (cells,) where each cell is.
        results: (2, cells) passes and failures.
        weight: (cells,) what a rollout of that cell is worth as evidence about other contexts.
    """

    sites: Floats
    context: Ints
    site: Ints
    results: Floats
    weight: Floats

    @classmethod
    def of(cls, rollouts: Rollouts, limit: int) -> "Counts":
        sites, site_of = group_into_sites(rollouts.points, rollouts.results[0], limit)
        cells, cell_of = np.unique(rollouts.contexts * len(sites) + site_of, return_inverse=True)
        results = np.array([np.bincount(cell_of, row) for row in rollouts.results], dtype=float)
        context, site = np.divmod(cells, len(sites))
        repeats = np.maximum(results.sum(axis=0) - 1, 0)
        weight = 1 / (1 + repeats * _intraclass_correlation(site, results))
        return cls(sites, context, site, results, weight)

    def by_site(self, weight: Floats) -> Floats:
        """(2, S) weighted passes and failures."""
        size = len(self.sites)
        return np.array([np.bincount(self.site, weight * row, size) for row in self.results])


def _intraclass_correlation(site: Ints, results: Floats) -> float:
    """The correlation of repeats in one context, beyond what they share with other contexts.

    It compares how often two rollouts at a site disagree within a context and across contexts.
    """
    runs, mixed = results.sum(axis=0), results[0] * results[1]
    pairs_within = np.bincount(site, runs * np.maximum(runs - 1, 0))
    pairs_across = np.bincount(site, runs) ** 2 - np.bincount(site, runs**2)
    both = (pairs_within > 0.5) & (pairs_across > 0.5)
    within = np.bincount(site, mixed)
    across = np.bincount(site, results[0]) * np.bincount(site, results[1]) - within
    # The two constants are a weak prior of 0.2.
    ratio = ((within[both] / pairs_within[both]).sum() + 0.2) / (
        (across[both] / pairs_across[both]).sum() + 0.25
    )
    return float(np.clip(1 - ratio, 0.02, 1))


def content_key(*arrays: Floats) -> tuple[object, ...]:
    """A cache key that is equal for equal arrays."""
    return tuple((each.shape, sha256(each.tobytes()).digest()) for each in arrays)
