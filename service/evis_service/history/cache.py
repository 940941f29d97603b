"""Each task's rollouts as arrays, kept in memory and topped up from the database."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from evis_storage import rollouts
from evis_storage.database import Database

# Small enough that parsing one batch does not hold the interpreter long.
_ROWS_AT_ONCE = 10_000
_TASKS_KEPT = 8


@dataclass(frozen=True)
class Rollouts:
    """``facts`` has a row of (id, context id, outcome, stages completed) for each of ``points``."""

    facts: NDArray[np.int64]
    points: NDArray[np.float64]

    @property
    def last_id(self) -> int:
        return int(self.facts[-1, 0]) if len(self.facts) else 0

    @property
    def context_ids(self) -> NDArray[np.int64]:
        return self.facts[:, 1]

    def within(self, last_id: int, context_ids: list[int] | None) -> "Rollouts":
        count = int(np.searchsorted(self.facts[:, 0], last_id, side="right"))
        facts, points = self.facts[:count], self.points[:count]
        if context_ids is None:
            return Rollouts(facts, points)
        kept = np.isin(facts[:, 1], context_ids)
        return Rollouts(facts[kept], points[kept])


@dataclass
class _Copy:
    rollouts: Rollouts
    lock: threading.Lock = field(default_factory=threading.Lock)


def _empty_copy(task_id: int, epoch: int, dimensions: int) -> _Copy:
    return _Copy(Rollouts(np.empty((0, 4), np.int64), np.empty((0, dimensions))))


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._copy = lru_cache(maxsize=_TASKS_KEPT)(_empty_copy)

    def current(self, task_id: int, epoch: int, dimensions: int) -> Rollouts:
        """All that is stored. A task's ids grow in order of commit, so only newer ones are read."""
        copy = self._copy(task_id, epoch, dimensions)
        with copy.lock, self._database.read() as connection:
            parts = [copy.rollouts]
            while batch := rollouts.history(connection, task_id, parts[-1].last_id, _ROWS_AT_ONCE):
                *facts, coordinates = zip(*batch, strict=True)
                points = np.array(from_json(f"[{','.join(coordinates)}]"), np.float64)
                parts.append(Rollouts(np.array(facts, np.int64).T, points))
                if len(batch) < _ROWS_AT_ONCE:
                    break
            if len(parts) > 1:
                copy.rollouts = Rollouts(
                    np.concatenate([part.facts for part in parts]),
                    np.concatenate([part.points for part in parts]),
                )
            return copy.rollouts
