"""What later runs of a served pose say: whether it has got worse, and how good it is."""

import math
from dataclasses import dataclass

from scipy.optimize import brentq
from scipy.special import betaincc, betaln

# Page's CUSUM test is tuned to a pose whose odds of success have fallen this many times: from 0.8
# to 0.4. With this alarm level it meets both of the targets in docs/benchmarks/watching.md.
_FALL_IN_ODDS = 6.0
_ALARM = 5.5


@dataclass
class Watch:
    """Tests runs, one at a time, against the success rate that a pose stands for.

    Attributes:
        doubt: The log likelihood ratio for a fall, as a share of what refutes the pose. It never
            goes below 0, so no record of good runs can delay an alarm.
    """

    standard: float
    doubt: float = 0.0

    @property
    def refuted(self) -> bool:
        return self.doubt >= 1

    def observe(self, succeeded: bool) -> None:
        failure_ratio = _FALL_IN_ODDS / (self.standard + _FALL_IN_ODDS * (1 - self.standard))
        ratio = failure_ratio / _FALL_IN_ODDS if succeeded else failure_ratio
        self.doubt = max(0.0, self.doubt + math.log(ratio) / _ALARM)


def shows(successes: int, runs: int, rate: float, confidence: float) -> bool:
    """Whether the runs rule out a success rate below ``rate``, however often this is asked."""
    return successes > rate * runs and _log_odds(successes, runs, rate) >= -math.log1p(-confidence)


def anytime_bound(successes: int, runs: int, confidence: float = 0.95) -> float:
    """The highest rate that the runs show. It is too high at any run with ``1 - confidence``."""
    least, needed = 1e-9, -math.log1p(-confidence)
    if not shows(successes, runs, least, confidence):
        return 0.0
    return brentq(lambda rate: _log_odds(successes, runs, rate) - needed, least, successes / runs)


def _log_odds(successes: int, runs: int, rate: float) -> float:
    """The likelihood of an even mixture of all higher rates, over that of ``rate``.

    It is a supermartingale for a pose at ``rate`` or below, so Ville's inequality bounds it.
    """
    if rate >= 1:
        return 0.0
    failures = runs - successes
    shape = successes + 1, failures + 1
    above = betaln(*shape) + math.log(betaincc(*shape, rate))
    return float(above - successes * math.log(rate) - (failures + 1) * math.log1p(-rate))
