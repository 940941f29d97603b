"""Past rollouts of one task, as arrays."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evis_search.errors import SearchError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
_FAR = 10.0


class Outcome(IntEnum):
    FAILURE = 0
    SUCCESS = 1
    INFEASIBLE = 2


@dataclass(frozen=True, eq=False)
class History:
    """Rollouts in the order stored, and the context that is to be searched.

    Attributes:
        points: (N, d), scaled so that the search range is the unit cube. May lie outside it.
        contexts: (N,) each rollout's row in ``features``.
        outcomes: (N,) values of :class:`Outcome`.
        stages_completed: (N,), -1 where unknown.
        features: (C, F) numbers that describe each context, NaN where unknown.
        target: The searched context's row in ``features``. It may have rollouts of its own.
    """

    points: Floats
    contexts: Ints
    outcomes: Ints
    stages_completed: Ints
    features: Floats
    target: int

    def __post_init__(self) -> None:
        for name in ("points", "features"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=np.float64))
            if getattr(self, name).ndim != 2:
                raise SearchError(f"History's {name} must have two axes.")
        for name in ("contexts", "outcomes", "stages_completed"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=np.int64))
            if getattr(self, name).shape != (len(self),):
                raise SearchError(f"History has {len(self)} points, so it needs as many {name}.")
        known = len(self.features)
        if not 0 <= self.target < known or np.any((self.contexts < 0) | (self.contexts >= known)):
            raise SearchError(f"The target and every context must be one of {known} feature rows.")
        if not np.isfinite(self.points).all():
            raise SearchError("History's points must be finite.")

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def empty(cls, dimensions: int) -> "History":
        none = np.empty(0, dtype=np.int64)
        return cls(np.empty((0, dimensions)), none, none, none, np.empty((1, 0)), 0)

    def select(self, rows: Mask | Ints | slice) -> "History":
        return History(
            self.points[rows],
            self.contexts[rows],
            self.outcomes[rows],
            self.stages_completed[rows],
            self.features,
            self.target,
        )

    def executed(self) -> "History":
        """The rollouts in which the policy ran: an infeasible one says nothing of the skill.

        Points very far outside the range are moved in, since distances lose precision there.
        """
        ran = self.select(self.outcomes != Outcome.INFEASIBLE)
        np.clip(ran.points, -_FAR, _FAR, out=ran.points)
        return ran


def standardise(features: Floats, reference: Floats) -> Floats:
    """Features in standard deviations of ``reference``; NaN where unknown or never varying."""
    result = np.full(features.shape, np.nan)
    for column, values in enumerate(reference.T):
        known = values[np.isfinite(values)]
        if len(known) > 1 and known.min() < known.max():
            size = np.abs(known).max()  # Dividing first keeps huge values from overflowing.
            centred = features[:, column] / size - np.mean(known / size)
            result[:, column] = np.clip(centred / np.std(known / size), -1e3, 1e3)
    return result


def feature_distances(features: Floats, context: int) -> Floats:
    """(C,) mean squared distances from ``context``, over the standardised features that it has."""
    known = np.isfinite(features[context])
    # An unknown feature is as far off as two contexts are on average.
    gaps = np.nan_to_num((features - features[context])[:, known] ** 2, nan=2.0)
    distances: Floats = gaps.mean(axis=1) if known.any() else np.full(len(features), 2.0)
    distances[context] = 0.0
    return distances
