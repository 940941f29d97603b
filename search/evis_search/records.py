"""Past rollouts as users hold them: records, a data frame, or a dict of columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evis_search.errors import SearchError
from evis_search.features import Features, feature_table
from evis_search.history import OUTCOMES, History, Ints, Outcome
from evis_search.space import Space

_ERROR, _UNKNOWN = -1, -2
_CODES = {"error": _ERROR, "false": 0, "true": 1, "0": 0, "1": 1, "0.0": 0, "1.0": 1}


def outcome_code(outcome: object) -> int:
    """An `Outcome`'s value for its name, True, False, 1 or 0. Anything else is negative."""
    word = outcome.name.lower() if isinstance(outcome, Outcome) else str(outcome).strip().lower()
    return OUTCOMES.get(word, _CODES.get(word, _UNKNOWN))


def read_history(
    tables: Sequence[Any], space: Space, target: str, features: Features
) -> tuple[History, Ints]:
    """The tables as one history, and the table that each rollout is from.

    Its points are still in the user's units. Rollouts that ended in `error` are left out.
    """
    numbers: dict[str, int] = {}
    read = {index: _read(table, space, numbers) for index, table in enumerate(tables)}
    parts = {index: columns for index, columns in read.items() if columns}
    if not parts:
        return History.empty(len(space.names)), np.empty(0, int)
    sources = np.repeat(list(parts), [len(columns[0]) for columns in parts.values()])
    numbers.setdefault(target, len(numbers))
    points, contexts, outcomes, completed = map(np.concatenate, zip(*parts.values(), strict=True))
    table = feature_table(features, list(numbers), target)
    history = History(points, contexts, outcomes, completed, table, numbers[target])
    kept = outcomes != _ERROR
    return (history, sources) if kept.all() else (history.select(kept), sources[kept])


def _read(rollouts: Any, space: Space, numbers: dict[str, int]) -> tuple[Any, ...]:
    """A table's columns of a `History`, if it has rows. New contexts are added to ``numbers``."""
    columns = _columns(rollouts)
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise SearchError("History's columns must be equally long.")
    if not any(lengths):
        return ()
    outcome = "success" if "success" in columns and "outcome" not in columns else "outcome"
    flat = () if "configuration" in columns else space.names
    if missing := [name for name in ("context", outcome, *flat) if name not in columns]:
        raise SearchError(f"History has no {missing[0]!r}, only {', '.join(map(str, columns))}.")
    if "task" not in flat and len(tasks := set(columns.get("task", ()))) > 1:
        raise SearchError(f"History belongs to one task, but this is of {len(tasks)}.")
    poses = np.column_stack([columns[name] for name in flat]) if flat else columns["configuration"]
    points, outcomes = space.coordinates(poses, "Rollout"), _outcomes(columns[outcome])
    try:
        labels, contexts = np.unique(columns["context"], return_inverse=True)
        completed = np.asarray(columns.get("stages_completed", np.full(len(points), -1)), float)
    except (TypeError, ValueError):
        raise SearchError("A rollout needs a context; stages_completed is a count.") from None
    renumbered = np.array([numbers.setdefault(str(label), len(numbers)) for label in labels])
    return points, renumbered[contexts], outcomes, np.nan_to_num(completed, nan=-1)


def _columns(rollouts: Any) -> Any:
    if isinstance(rollouts, Mapping):
        return rollouts
    if hasattr(rollouts, "columns"):
        return {name: rollouts[name] for name in rollouts.columns}
    try:
        records = [dict(record) for record in rollouts]
    except (TypeError, ValueError):
        raise SearchError("History is a list of records, or a data frame.") from None
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def _outcomes(column: Any) -> Ints:
    # An array of `Outcome` values, as the service has, needs no reading.
    if isinstance(column, np.ndarray) and column.dtype.kind == "i":
        codes = np.where((column >= 0) & (column < len(Outcome)), column, _UNKNOWN)
    else:
        codes = np.array([outcome_code(cell) for cell in column])
    if _UNKNOWN in codes:
        row = int(codes.argmin())
        raise SearchError(
            f"Rollout {row} has the outcome {list(column)[row]!r}. "
            "Use success, failure, infeasible, error, True or False."
        )
    return codes
