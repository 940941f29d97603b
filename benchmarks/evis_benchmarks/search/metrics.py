"""The paper's six metrics and the miss rate, with intervals; and calibration."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from evis_search.history import Floats, Mask

_RESAMPLES = 500
_BINS = 10


@dataclass(frozen=True)
class Row:
    """One search. ``rate`` is the returned pose's true success rate, NaN if it abstained."""

    draw: int
    context: str
    queries: int
    rate: float
    moved_on: bool
    infeasible: int = 0


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def summarise(rows: Sequence[Row], reliable: float) -> dict[str, Estimate]:
    """Each metric that is defined on these searches."""
    rate = np.array([row.rate for row in rows])
    moved_on = np.array([row.moved_on for row in rows])
    returned, good = ~np.isnan(rate), ~missed(rows, reliable)
    everyone = np.ones(len(rows))
    ratios = {
        "miss": (~good, everyone),
        "mean_queries": (np.array([row.queries for row in rows]), everyone),
        "mean_infeasible": (np.array([row.infeasible for row in rows]), everyone),
        "reliable_rate": (good, everyone),
        "confirmed_success": (np.nan_to_num(rate), returned),
        "false_accepts": (returned & ~good, everyone),
        "reliable_precision": (good, returned),
        "recovery_rate": (good & moved_on, moved_on),
    }
    return {
        name: _ratio(rows, top.astype(float), bottom.astype(float))
        for name, (top, bottom) in ratios.items()
        if bottom.any()
    }


def miss_ratio(ours: Sequence[Row], theirs: Sequence[Row], reliable: float) -> Estimate | None:
    """Our misses over theirs on the cases that both searched, if theirs has any.

    Hard contexts are hard for both, so this interval is far narrower than either's own.
    """
    misses: dict[tuple[int, str], list[bool]] = defaultdict(list)
    for row, miss in zip(ours, missed(ours, reliable).tolist(), strict=True):
        misses[row.draw, row.context].append(miss)
    shared = [row for row in theirs if (row.draw, row.context) in misses]
    top = np.array([np.mean(misses[row.draw, row.context]) for row in shared])
    bottom = missed(shared, reliable).astype(float)
    return _ratio(shared, top, bottom) if bottom.any() else None


def missed(rows: Sequence[Row], reliable: float) -> Mask:
    return ~(np.array([row.rate for row in rows]) >= reliable - 1e-9)


def clustered_ratio(clusters: Sequence[tuple[str, int]], top: Floats, bottom: Floats) -> Estimate:
    """One sum over another, for rows that each have a context and a draw."""
    weights = _weights(clusters)
    bottoms = weights @ bottom
    low, high = np.quantile((weights @ top)[bottoms > 0] / bottoms[bottoms > 0], (0.025, 0.975))
    return Estimate(float(top.sum() / bottom.sum()), float(low), float(high))


def _weights(clusters: Sequence[tuple[str, int]]) -> Floats:
    """(resamples, rows) bootstrap weights.

    Searches that share a context or a history are not independent, so both are resampled.
    """
    rng = np.random.default_rng(0)
    weights = np.ones((_RESAMPLES, len(clusters)))
    for labels in zip(*clusters, strict=True):
        groups, group_of = np.unique(np.array(labels), return_inverse=True)
        evenly = np.full(len(groups), 1 / len(groups))
        weights *= rng.multinomial(len(groups), evenly, _RESAMPLES)[:, group_of]
    return weights


def _ratio(rows: Sequence[Row], top: Floats, bottom: Floats) -> Estimate:
    value, low, high = astuple(clustered_ratio([(r.context, r.draw) for r in rows], top, bottom))
    # Resampling sees no doubt in all or nothing, so the rule of three stands in, by context.
    doubt = min(1.0, 3 / len({rows[index].context for index in np.flatnonzero(bottom)}))
    return Estimate(
        value, float(1 - doubt if low == high == 1 else low), float(doubt if high == 0 else high)
    )


@dataclass(frozen=True)
class Calibration:
    """Stated chances of success against true rates, in tenths of the stated chance.

    Attributes:
        error: The mean gap between them, each tenth weighted by its count.
    """

    stated: list[float]
    true: list[float]
    counts: list[int]
    error: float

    @classmethod
    def of(cls, pairs: Sequence[tuple[float, float]]) -> "Calibration":
        stated, true = np.array(pairs).T
        tenth = np.unique(np.minimum(stated * _BINS, _BINS - 1).astype(int), return_inverse=True)[1]
        counts = np.bincount(tenth)
        said, was = np.bincount(tenth, stated) / counts, np.bincount(tenth, true) / counts
        error = float(np.abs(said - was) @ counts / counts.sum())
        return cls(said.tolist(), was.tolist(), counts.tolist(), error)
