"""A task's dimensions and candidates, in the user's units and scaled to the unit cube."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.stats import qmc

from evis_search.errors import SearchError
from evis_search.history import Floats


class Space:
    """Named, bounded dimensions, and the distinct candidates that a search chooses among.

    Args:
        dimensions: Records with `name`, `low` and `high`, as in a task's `space`.
        candidates: Configurations, or how many Sobol points to take in their place.
    """

    def __init__(self, dimensions: Iterable[Any], candidates: Iterable[Any] | int | None = None):
        try:
            axes = [dict(axis) for axis in dimensions]
            self.names: list[str] = [axis["name"] for axis in axes]
            low, high = np.array([(axis["low"], axis["high"]) for axis in axes], float).T
        except (KeyError, TypeError, ValueError):
            raise SearchError("A space is a list of dimensions with name, low and high.") from None
        self._low, self._width = low, high - low
        for name, width in zip(self.names, self._width, strict=True):
            if not 0 < width < np.inf or self.names.count(name) > 1:
                raise SearchError(f"Dimension {name!r} needs its own name, and low below high.")
        if candidates is None or isinstance(candidates, int):
            count = default_candidate_count(len(axes)) if candidates is None else candidates
            # A ten-thousandth of the range is finer than a robot parks, and reads well.
            digits = 4 - np.floor(np.log10(self._width)).astype(int)
            columns = (low + sobol_points(count, len(axes)) * self._width).T
            candidates = np.clip(np.transpose(list(map(np.round, columns, digits))), low, high)
        points = self.coordinates(candidates, "Candidate")
        self.candidates: Floats = points[np.sort(np.unique(points, True, axis=0)[1])]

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

    def scaled(self, points: Floats) -> Floats:
        return np.asarray((points - self._low) / self._width)

    def configuration(self, candidate: int) -> dict[str, float]:
        return dict(zip(self.names, self.candidates[candidate].tolist(), strict=True))

    def configurations(self) -> list[dict[str, float]]:
        return [self.configuration(index) for index in range(len(self.candidates))]

    def farthest_first(self, count: int) -> Floats:
        """Up to ``count`` candidates: the most central, then each the farthest from those."""
        points = self.scaled(self.candidates)
        if count >= len(points):
            return self.candidates
        chosen = [int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmin())]
        gaps = np.full(len(points), np.inf)
        while len(chosen) < count:
            gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
            chosen.append(int(gaps.argmax()))
        return self.candidates[chosen]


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
