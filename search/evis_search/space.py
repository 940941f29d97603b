"""A task's dimensions and candidates, in the user's units and scaled to the unit cube."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import qmc

from evis_search.errors import SearchError
from evis_search.history import Floats, Mask

# A ten-thousandth of each range is finer than a robot parks. Closer starts are one start.
SAME_START = 1e-4
# Of each range. A pose that a robot reports to the millimetre is still the same pose.
SAME_POSE = 0.005

_TURNS = dict.fromkeys(("rad", "rads", "radian", "radians"), math.tau)
_TURNS |= dict.fromkeys(("deg", "degs", "degree", "degrees", "°"), 360.0)
# As in -3.14 to 3.14, or 0 to 359.
_NEARLY = 0.02
_MOST_DRAWN = 2**15


class Space:
    """Named, bounded dimensions, and the distinct candidates that a search chooses among.

    Args:
        dimensions: Records with `name`, `low` and `high`, as in a task's `space`. One with a `step`
            takes only those values, one with no width is fixed, and a `unit` can make it an angle.
        candidates: Configurations, or how many Sobol points to take in their place.
        is_free: For rows of coordinates, whether a robot can stand there. Others are left out.
    """

    def __init__(
        self,
        dimensions: Iterable[Any],
        candidates: Iterable[Any] | int | None = None,
        is_free: Callable[[Floats], Mask] | None = None,
    ):
        is_free = is_free or (lambda points: np.ones(len(points), bool))
        try:
            axes = [dict(axis) for axis in dimensions]
            self.names: list[str] = [axis["name"] for axis in axes]
            numbers = [(axis["low"], axis["high"], axis.get("step") or 0) for axis in axes]
            self._low, self._high, self._step = np.array(numbers, float).T
        except (KeyError, TypeError, ValueError):
            raise SearchError("A space is a list of dimensions with name, low and high.") from None
        self._width = self._high - self._low
        for name, width, step in zip(self.names, self._width, self._step, strict=True):
            if not (0 <= width < np.inf and step >= 0) or self.names.count(name) > 1:
                raise SearchError(f"Dimension {name!r} needs its own name, and low up to high.")
        turns = np.array([_TURNS.get(str(axis.get("unit")).lower(), np.inf) for axis in axes])
        # A joint that turns more than once does not come back to where it was.
        self._is_angle = np.isfinite(turns) & (self._width <= (1 + _NEARLY) * turns)
        self._turn = np.where(self._is_angle, turns, 1.0)
        self._is_circle = self._is_angle & (self._width + self._step >= (1 - _NEARLY) * turns)
        if candidates is None or isinstance(candidates, int):
            varying = int(np.count_nonzero(self._width))
            count = default_candidate_count(varying) if candidates is None else candidates
            self.candidates: Floats = self._generated(count, is_free)
        else:
            points = _distinct(self.coordinates(candidates, "Candidate"))
            self.candidates = points[is_free(points)]

    def _generated(self, count: int, is_free: Callable[[Floats], Mask]) -> Floats:
        """The sequence goes on until that many are free, so a small floor is covered finely."""
        with np.errstate(divide="ignore", invalid="ignore"):
            levels = (
                np.floor(np.nan_to_num(self._width / self._step, nan=0, posinf=1e18) + 1e-9) + 1
            )
        if np.log(levels).sum() <= np.log(max(count, 1)) + 1e-9:
            grid = self._low + self._step * np.array([*product(*map(range, levels.astype(int)))])
            grid = np.minimum(grid.round(12), self._high)
            return np.asarray(grid[is_free(grid)])
        digits = 4 - np.floor(np.log10(np.where(self._width > 0, self._width, 1))).astype(int)
        found: Floats = np.empty((0, len(self.names)))
        drawn = 0
        while len(found) < count and drawn < _MOST_DRAWN:
            unit = sobol_points(max(count, 2 * drawn), len(self.names))[drawn:]
            smooth = np.transpose(list(map(np.round, (self._low + unit * self._width).T, digits)))
            stepped = (self._low + np.floor(unit * levels) * self._step).round(12)
            points = np.clip(np.where(self._step > 0, stepped, smooth), self._low, self._high)
            found, drawn = _distinct(np.vstack([found, points[is_free(points)]])), drawn + len(unit)
        return found[:count]

    @cached_property
    def repeats(self) -> Mask:
        """Candidates that differ from an earlier one by rounding alone, or by a whole turn."""
        points = self.embedded(self.candidates[:0])[1]
        tree, repeats = KDTree(points), np.zeros(len(points), bool)
        gaps = tree.query(points, [2], p=np.inf, distance_upper_bound=SAME_START)[0]
        for index in np.flatnonzero(np.isfinite(gaps)):
            if not repeats[index]:
                near = np.array(tree.query_ball_point(points[index], SAME_START, p=np.inf))
                repeats[near[near > index]] = True
        return repeats

    def coordinates(self, configurations: Iterable[Any], what: str) -> Floats:
        """(N, d) from configurations by name, or in the order of the dimensions."""
        try:
            rows = (
                configurations
                if isinstance(configurations, np.ndarray)
                else [
                    [each[name] for name in self.names] if isinstance(each, Mapping) else each
                    for each in configurations
                ]
            )
            points = np.asarray(rows, float).reshape(len(rows), len(self.names))
        except (KeyError, TypeError, ValueError) as error:
            raise SearchError(f"{what}s need a number for each of {self.names}: {error}") from None
        if not np.isfinite(points).all():
            row, axis = np.argwhere(~np.isfinite(points))[0]
            raise SearchError(f"{what} {row} has no finite number for {self.names[axis]!r}.")
        return points

    def offsets(self, points: Floats, origin: Floats) -> Floats:
        """From the origin to each point as shares of the ranges, the short way round an angle."""
        gaps = points - origin
        if self._is_angle.any():
            gaps -= self._is_angle * self._turn * np.round(gaps / self._turn)
        return np.asarray(gaps / np.where(self._width > 0, self._width, 1))

    def scaled(self, points: Floats) -> Floats:
        scaled = self.offsets(points, self._low + self._width / 2)
        scaled += 0.5
        return scaled

    def embedded(self, history: Floats) -> tuple[Floats, Floats, Mask]:
        """History and the candidates as methods see them, and which of those columns are angles.

        A full circle takes two columns, so that it has no seam. A fixed dimension takes none,
        unless history has other values of it.
        """
        both = self.scaled(np.vstack([history, self.candidates]))
        columns, is_angle = [], []
        for axis, values in enumerate(both.T):
            if self._is_circle[axis]:
                angles = (values - 0.5) * self._width[axis] * math.tau / self._turn[axis]
                own = [0.5 + np.cos(angles) / 2, 0.5 + np.sin(angles) / 2]
            elif self._width[axis]:
                own = [values]
            else:
                reach = np.abs(values - 0.5).max(initial=0)
                own = [0.5 + (values - 0.5) / max(reach, 1)] if reach > SAME_START else []
            columns += own
            is_angle += [self._is_angle[axis]] * len(own)
        both = np.column_stack(columns or [np.full(len(both), 0.5)])
        return both[: len(history)], both[len(history) :], np.array(is_angle or [False])

    def configuration(self, candidate: int) -> dict[str, float]:
        return dict(zip(self.names, self.candidates[candidate].tolist(), strict=True))

    def configurations(self) -> list[dict[str, float]]:
        return [self.configuration(index) for index in range(len(self.candidates))]

    def farthest_first(self, count: int) -> Floats:
        """Up to ``count`` candidates: the most central, then each the farthest from those."""
        points = self.embedded(self.candidates[:0])[1]
        if count >= len(points):
            return self.candidates
        chosen = [int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmin())]
        gaps = np.full(len(points), np.inf)
        while len(chosen) < count:
            gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
            chosen.append(int(gaps.argmax()))
        return self.candidates[chosen]


def _distinct(points: Floats) -> Floats:
    return points[np.sort(np.unique(points, True, axis=0)[1])]


def default_candidate_count(dimensions: int) -> int:
    """64 in one dimension, doubling with each further one up to 2,048."""
    return 1 << min(5 + dimensions, 11)


def sobol_points(count: int, dimensions: int, seed: int = 0) -> Floats:
    """The first ``count`` points of a scrambled Sobol sequence in the unit cube."""
    if count < 0 or dimensions < 1:
        raise SearchError(f"Cannot draw {count} points in {dimensions} dimensions.")
    return _sobol_block(max(count - 1, 0).bit_length(), dimensions, seed)[:count].copy()


def shifted_sobol_point(index: int, dimensions: int, seed: int) -> Floats:
    """One point of a Sobol sequence under a seeded digital shift, which keeps its balance."""
    point = _sobol_block(max(index.bit_length(), 8), dimensions, 0)[index]
    shift = np.random.default_rng(seed % 2**64).integers(2**30, size=dimensions)
    return np.asarray(((point * 2**30).astype(np.int64) ^ shift) / 2**30)


@lru_cache(maxsize=16)
def _sobol_block(power: int, dimensions: int, seed: int) -> Floats:
    return qmc.Sobol(dimensions, rng=seed % 2**64).random_base2(power)
