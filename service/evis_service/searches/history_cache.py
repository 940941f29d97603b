"""Each task's rollouts as arrays, kept in memory and topped up from the database."""

import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from pydantic_core import from_json

from evis.limits import MEBIBYTE
from evis_search import Outcome
from evis_storage import rollouts
from evis_storage.contexts import ContextRow
from evis_storage.database import Database
from evis_storage.tasks import TaskRow

# Small enough that parsing one batch does not hold the interpreter long.
_ROWS_AT_ONCE = 10_000
_BYTES_KEPT = 256 * MEBIBYTE
_COLUMNS = ("id", "context", "outcome", "stages_completed", "configuration")

Columns = dict[str, NDArray[Any]]


@dataclass
class _Entry:
    # The task's history epoch and its number of dimensions.
    basis: tuple[int, int]
    columns: Columns = field(default_factory=lambda: dict.fromkeys(_COLUMNS, np.empty(0, int)))
    lock: threading.Lock = field(default_factory=threading.Lock)

    def size(self) -> int:
        """One task's history is kept however large, and leaves room for small ones."""
        held = sum(cells.nbytes for cells in self.columns.values())
        return min(held + MEBIBYTE // 4, 3 * _BYTES_KEPT // 4)


def last_id(history: Columns) -> int:
    return int(history["id"][-1]) if len(history["id"]) else 0


def within(
    history: Columns,
    last: int,
    context_ids: list[int] | None,
    target: ContextRow,
    changed_after: int,
    shared_last: int = 0,
) -> Columns:
    """Rollouts up to the id ``last`` in these contexts, less the target's up to ``changed_after``.

    Where the target's floor was blocked is kept all the same, until the context itself changes.
    Other contexts' rollouts go on to the id ``shared_last``, if that is later.
    """
    end = np.searchsorted(history["id"], max(last, shared_last), side="right")
    history = {name: cells[:end] for name, cells in history.items()}
    if shared_last > last:
        kept = (history["id"] <= last) | (history["context"] != target.id)
        history = {name: cells[kept] for name, cells in history.items()}
    if context_ids is None and not changed_after:
        return history
    is_own = history["context"] == target.id
    kept = ~is_own | (history["id"] > changed_after)
    if context_ids is not None:
        kept &= np.isin(history["context"], context_ids)
    own = np.flatnonzero(is_own & (history["id"] > target.changed_after))
    if (is_blocked := history["outcome"][own] == Outcome.INFEASIBLE).any():
        # A pose that was ever reached only had bad parking.
        poses = np.unique(history["configuration"][own], axis=0, return_inverse=True)[1]
        kept[own[~np.isin(poses, poses[~is_blocked])]] = True
    return {name: cells[kept] for name, cells in history.items()}


class HistoryCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: LRUCache[int, _Entry] = LRUCache(_BYTES_KEPT, _Entry.size)
        self._lock = threading.Lock()

    def current(self, task: TaskRow) -> Columns:
        """All that is stored. Ids only grow within an epoch, so only newer ones are read."""
        basis = task.history_epoch, len(task.space)
        with self._lock:
            if (entry := self._entries.get(task.id)) is None or entry.basis != basis:
                entry = self._entries[task.id] = _Entry(basis)
        with entry.lock, self._database.read() as connection:
            parts = [entry.columns]
            while batch := rollouts.history(connection, task.id, last_id(parts[-1]), _ROWS_AT_ONCE):
                *numbers, coordinates = zip(*batch, strict=True)
                points = np.array(from_json(f"[{','.join(coordinates)}]"), np.float64)
                parts.append(dict(zip(_COLUMNS, (*np.array(numbers), points), strict=True)))
                if len(batch) < _ROWS_AT_ONCE:
                    break
            if len(parts) > 1:
                parts = [part for part in parts if len(part["id"])]
                entry.columns = {
                    name: np.concatenate([p[name] for p in parts]) for name in _COLUMNS
                }
                with self._lock:
                    self._entries[task.id] = entry
            return entry.columns
