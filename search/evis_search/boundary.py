"""Stopping boundaries of one candidate's qualification, and their exact error rates."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

# The sequential test is tuned to a pose that fails a third as often as the certificate allows,
# and gives up once the trials are ten times likelier under the threshold than under that pose.
_FAILURE_RATIO = 3.0
_FUTILITY_ODDS = 10.0
# No test runs longer than this many times its shortest length.
_LONGEST = 12


@dataclass(frozen=True)
class Boundary:
    """When a run of fresh trials ends, indexed by the failures so far.

    Attributes:
        needed: ``needed[f]`` successes accept. One failure more than it has entries for rejects.
        floor: The f-th failure rejects if there are fewer than ``floor[f]`` successes.
    """

    needed: tuple[int, ...]
    floor: tuple[int, ...]

    def rejects(self, successes: int, failures: int) -> bool:
        return failures >= len(self.needed) or successes < self.floor[failures]

    def accepts(self, successes: int, failures: int) -> bool:
        return not self.rejects(successes, failures) and successes >= self.needed[failures]

    def within_reach(self, successes: int, failures: int, queries: int) -> bool:
        """Whether that many more queries could end in acceptance."""
        if self.rejects(successes, failures):
            return False
        return self.needed[failures] - successes <= queries

    def acceptance_probability(self, success_rate: float) -> float:
        """The exact chance that a pose with this true success rate is accepted."""
        from scipy.linalg.lapack import dtbtrs

        size = self.needed[-1]
        # Solving this bidiagonal system runs visits[s] = entries[s] + rate * visits[s - 1].
        band = np.asfortranarray([np.ones(size), np.full(size, -success_rate)])
        entries = np.zeros(size)
        entries[0] = 1.0
        accepted = 0.0
        for needed, floor in zip(self.needed, self.floor, strict=True):
            entries[:floor] = 0.0
            visits = dtbtrs(band[:, :needed], entries[:needed], uplo="L")[0]
            accepted += success_rate * float(visits[-1])
            entries[:needed] = (1 - success_rate) * visits
        return accepted


def straight_successes(success_rate: float, error: float) -> int:
    """The fewest trials with which any test can rule out ``success_rate`` at this error."""
    return max(1, math.ceil(math.log(error) / math.log(success_rate) - 1e-12))


def sequential_boundary(success_rate: float, error: float, horizon: int) -> Boundary:
    """Wald's probability ratio test, with the lowest bar whose exact error is within ``error``.

    ``horizon`` is the most trials that it may take: at least :func:`straight_successes`.
    """
    longest = _LONGEST * straight_successes(success_rate, error)
    return _calibrate(success_rate, error, min(horizon, longest))


@lru_cache(maxsize=4096)
def _calibrate(success_rate: float, error: float, horizon: int) -> Boundary:
    gain = math.log((1 - (1 - success_rate) / _FAILURE_RATIO) / success_rate)
    slope = math.log(_FAILURE_RATIO) / gain
    grace = math.log(_FUTILITY_ODDS) / gain

    def starting_at(bar: int) -> Boundary:
        rows = range(int((horizon - bar) / (1 + slope)) + 1)
        return Boundary(
            tuple(bar + int(slope * failures) for failures in rows),
            tuple(max(0, math.ceil(slope * failures - grace)) for failures in rows),
        )

    def safe(bar: int) -> bool:
        return starting_at(bar).acceptance_probability(success_rate) <= error

    # The last bar is safe by Ville's inequality, or because it allows no failure.
    last = min(horizon, math.ceil(-math.log(error) / gain) + 1)
    bars = range(straight_successes(success_rate, error), last)
    return starting_at(bars.start + bisect_left(bars, True, key=safe))
