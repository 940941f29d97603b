"""One stage's rollouts as counts by context and site."""

from dataclasses import dataclass

import numpy as np

from evis_search.history import Floats, History, Ints, Mask, Outcome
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
        return cls(sites, context, site, results, 1 / (1 + repeats * _likeness(site, results)))

    def by_site(self, weight: Floats) -> Floats:
        """(2, S) weighted passes and failures."""
        size = len(self.sites)
        return np.array([np.bincount(self.site, weight * row, size) for row in self.results])


def _likeness(site: Ints, results: Floats) -> float:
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


class Stages:
    """Splits a rollout's result among the stages, each conditional on reaching it.

    A failure at an unknown stage is shared out as history's known failures fall. If most of its
    failures are at unknown stages, the task is taken as a whole.
    """

    def __init__(self, history: History, stages: int) -> None:
        failed_at = history.stages_completed[history.outcomes == Outcome.FAILURE]
        known = np.minimum(failed_at[failed_at >= 0], stages - 1)
        self.count = stages if 2 * len(known) >= len(failed_at) and len(history) else 1
        shares = np.bincount(np.minimum(known, self.count - 1), minlength=self.count) + 0.5
        # Rows: failed at stage 0, 1, ...; succeeded; failed at an unknown stage.
        fails = np.vstack([np.eye(self.count), np.zeros(self.count), shares / shares.sum()])
        self._table = np.stack([1 - fails.cumsum(axis=1), fails]).transpose(2, 0, 1).round(12)

    def results(self, outcomes: Ints, stages_completed: Ints) -> Floats:
        """(stages, 2, N) each rollout's pass and fail shares at each stage."""
        failed_at = np.maximum(np.minimum(stages_completed, self.count - 1), -1)
        return self._table[:, :, np.where(outcomes == Outcome.SUCCESS, self.count, failed_at)]

    def split(self, history: History) -> list[Rollouts]:
        return [
            Rollouts(history.points, history.contexts, results).select(results.any(axis=0))
            for results in self.results(history.outcomes, history.stages_completed)
        ]
