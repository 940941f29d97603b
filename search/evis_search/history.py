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
        """The rollouts in which the policy ran: an infeasible one says nothing of the skill."""
        return self.select(self.outcomes != Outcome.INFEASIBLE)

    def standard_features(self) -> Floats:
        """(C, F') features in standard deviations over the contexts with rollouts.

        Those that the target lacks, or that never vary, are left out.
        """
        used = self.features[np.bincount(self.contexts, minlength=len(self.features)) > 0]
        columns = []
        for index, values in enumerate(used.T):
            known = values[np.isfinite(values)]
            if np.isfinite(self.features[self.target, index]) and len(np.unique(known)) > 1:
                size = np.abs(known).max()
                column = self.features[:, index] / size - np.mean(known / size)
                columns.append(np.clip(column / np.std(known / size), -1e3, 1e3))
        return np.array(columns).reshape(len(columns), len(self.features)).T
