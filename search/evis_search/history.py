"""Past rollouts of one task, as arrays."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evis_search.errors import SearchError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
_FAR = 10.0
_INTEGERS = ("contexts", "outcomes", "stages_completed")


class Outcome(IntEnum):
    FAILURE = 0
    SUCCESS = 1
    INFEASIBLE = 2


OUTCOMES: dict[str | None, Outcome] = {outcome.name.lower(): outcome for outcome in Outcome}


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
        weights: (N,) what each rollout counts for: less than 1 if it is another task's.
        doubt: The odds that history misleads because it is other tasks'.
    """

    points: Floats
    contexts: Ints
    outcomes: Ints
    stages_completed: Ints
    features: Floats
    target: int
    weights: Floats = field(default_factory=lambda: np.ones(1))
    doubt: float = 0.0

    def __post_init__(self) -> None:
        for name in ("points", "features"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=np.float64))
            if getattr(self, name).ndim != 2:
                raise SearchError(f"History's {name} must have two axes.")
        for name in _INTEGERS:
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=np.int64))
            if getattr(self, name).shape != (len(self),):
                raise SearchError(f"History has {len(self)} points, so it needs as many {name}.")
        object.__setattr__(self, "weights", np.broadcast_to(self.weights, len(self)))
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
        columns = "points", "weights", *_INTEGERS
        return replace(self, **{key: getattr(self, key)[rows] for key in columns})

    def executed(self) -> "History":
        """The rollouts in which the policy ran: an infeasible one says nothing of the skill.

        Points very far outside the range are moved in, since distances lose precision there.
        """
        ran = self.select(self.outcomes != Outcome.INFEASIBLE)
        np.clip(ran.points, -_FAR, _FAR, out=ran.points)
        return ran


def stages_completed(outcome: str, reported: int | None, stages: int) -> int | None:
    """The count that was reported, or else the one that the outcome implies, if any."""
    if outcome == "success":
        possible = range(stages, stages + 1)
    else:
        possible = range(stages if outcome == "failure" else 1)
    if reported is None:
        return possible[0] if len(possible) == 1 else None
    if reported not in possible:
        expected = possible[0] if len(possible) == 1 else f"0 to {possible[-1]}"
        raise SearchError(
            f"has the outcome {outcome} with stages_completed {reported}, "
            f"where a task of {stages} stage(s) needs {expected}"
        )
    return reported
