"""Compare two logs, to find the rollouts that they have, or may have, in common."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evis.logs.identity import INSTANTS, MARK

Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

# Keys are stored, so this number and `keys_of` never change.
_WEIGHT = 0.7357588823428847
# How far saving poses with three decimals can move `start`.
_ROUNDING = 0.002
# Logs that agree this well on the starts that both tried may be the same runs.
_ALIKE, _FEWEST = 0.9, 3


def keys_of(rollouts: pl.DataFrame) -> pl.DataFrame:
    """What rollouts are known again by. `start` is one number, and close poses give close ones."""
    start = pl.lit(0.0)
    for name in sorted(rollouts["coordinates"].struct.fields):
        start = start * _WEIGHT + pl.col("coordinates").struct[name].round(9)
    marks = pl.selectors.starts_with(MARK)
    return rollouts.select(
        pl.col("context", "outcome").cast(pl.String), "position", marks, start=start
    )


@dataclass(frozen=True)
class Side:
    """For each rollout, a hash of its context, marks and start, and one with its outcome too."""

    trial: Hashes
    result: Hashes


class Comparison:
    """Two tables of keys, seen through the marks that both have."""

    def __init__(self, ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
        marks = [n for n in ours.columns if n.startswith(MARK) and n in theirs]
        marks = [name for name in marks if not theirs[name].has_nulls()]
        for name in set(marks) & set(INSTANTS):
            tick = max(_tick(ours[name]), _tick(theirs[name]))
            ours, theirs = (keys.with_columns(pl.col(name) // tick) for keys in (ours, theirs))
        # One value for a whole file, such as its day, tells files apart but names no run.
        self.has_identity = bool(marks) and any(
            keys[name].ne(keys[name][0]).any() or ours.height == theirs.height == 1
            for keys in (ours, theirs)
            for name in marks
        )
        self.shares_a_context = ours["context"].is_in(theirs["context"].unique().implode()).any()
        stamp = pl.struct("context", *marks).hash()
        ours, theirs = (keys.with_columns(stamp=stamp) for keys in (ours, theirs))
        if self.has_identity:
            theirs = _with_our_rounding(ours, theirs)
        self._positions = ours["position"].to_numpy(), theirs["position"].to_numpy()
        self._ours, self._theirs = _side(ours), _side(theirs)

    def at_the_same_positions(self, length: int) -> Mask | None:
        """Our rollouts that they have, if ours is their log again, grown to this length or not."""
        ours, theirs = self._positions
        index = np.searchsorted(ours, theirs).clip(max=len(ours) - 1)
        both = ours[index] == theirs
        if theirs.max() >= length or (self._ours.result[index] != self._theirs.result)[both].any():
            return None
        return np.isin(ours, theirs)

    def shares_a_trial(self) -> bool:
        return pl.Series(self._ours.trial).is_in(pl.Series(self._theirs.trial).implode()).any()

    def equal(self, among: Mask) -> Mask:
        return _paired(self._ours.result, self._theirs.result, among)

    def contradicted(self, among: Mask) -> Mask:
        """Our rollouts whose marks and start they have, with another outcome."""
        left = ~_paired(
            self._theirs.result, self._ours.result, np.ones_like(self._theirs.trial, bool)
        )
        return _paired(self._ours.trial, self._theirs.trial[left], among)

    def perhaps_repeated(self, among: Mask) -> Mask:
        """Our rollouts that may be theirs, where no mark says."""
        equal, index = self.equal(among), np.flatnonzero(among)
        ours, theirs = self._ours.result[index], self._theirs.result
        # As when one log ends with the rows that the other begins with.
        head, tail = _shared_end(ours, theirs), _shared_end(theirs, ours)
        if max(head, tail) >= _FEWEST and equal.sum() < min(len(ours), len(theirs)):
            return np.isin(np.arange(len(among)), index[:head] if head > tail else index[-tail:])
        possible = _paired(self._ours.trial, self._theirs.trial, among).sum()
        is_alike = equal.sum() >= max(_ALIKE * possible, min(_FEWEST, len(ours), len(theirs)))
        return equal if is_alike else np.zeros_like(equal)


def _side(keys: pl.DataFrame) -> Side:
    trial = pl.struct("stamp", "start")
    hashes = keys.select(trial=trial.hash(), result=pl.struct(trial.hash(), "outcome").hash())
    return Side(hashes["trial"].to_numpy(), hashes["result"].to_numpy())


def _tick(micros: pl.Series) -> int:
    """How finely times are written: a spreadsheet keeps whole seconds, or even minutes."""
    return next(
        (tick for tick in (60_000_000, 1_000_000) if not (micros % tick).cast(bool).any()), 1000
    )


def _with_our_rounding(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """Give their rollouts our starts, if the two differ only as saving a file again would."""
    if ours["start"].head(theirs.height).equals(theirs["start"]):
        return theirs
    own = ours.filter(pl.col("stamp").is_unique()).select("stamp", own="start")
    pairs = theirs.join(own, on="stamp", how="left", maintain_order="left")
    if ((pairs["own"] - pairs["start"]).abs() > _ROUNDING).any():
        return theirs
    return pairs.with_columns(start=pl.coalesce("own", "start"))


def _paired(ours: Hashes, theirs: Hashes, among: Mask) -> Mask:
    """Pair each of ours with one of theirs. Of three equal hashes, two others match two."""
    index = np.flatnonzero(among)
    index = index[np.argsort(ours[index], kind="stable")]
    ours, theirs = ours[index], np.sort(theirs)
    rank = np.arange(len(ours)) - np.searchsorted(ours, ours)
    paired = np.zeros_like(among)
    paired[index] = rank < np.searchsorted(theirs, ours, "right") - np.searchsorted(theirs, ours)
    return paired


def _shared_end(later: Hashes, earlier: Hashes) -> int:
    """The most rollouts with which one log begins and the other ends."""
    length = min(len(later), len(earlier))
    likely = np.flatnonzero(later[:length].cumsum() == earlier[::-1][:length].cumsum()) + 1
    return next((int(n) for n in likely[::-1][:100] if np.array_equal(later[:n], earlier[-n:])), 0)
