"""What it takes for a candidate to be accepted, and the plan of one search."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from scipy.special import betaincinv

from evis_search.boundary import Boundary, sequential_boundary, straight_successes
from evis_search.errors import SearchError

# The true success rate from which a pose counts as reliable, unless a certificate names another.
RELIABLE = 0.8


def lower_bound(successes: int, trials: int, confidence: float = 0.95) -> float:
    """The exact (Clopper-Pearson) one-sided lower confidence bound on a success rate."""
    if not 0 <= successes <= trials:
        raise SearchError(f"There cannot be {successes} successes in {trials} trials.")
    if not 0 < confidence < 1:
        raise SearchError(f"confidence must lie between 0 and 1, not {confidence}.")
    if successes == 0:
        return 0.0
    return float(betaincinv(successes, trials - successes + 1, 1 - confidence))


@dataclass(frozen=True)
class MofN:
    """Accept at ``m`` successes in at most ``n`` fresh trials. It screens; it does not certify."""

    m: int
    n: int

    def __post_init__(self) -> None:
        if not 1 <= self.m <= self.n:
            raise SearchError(f"Qualification needs 1 <= m <= n, not m={self.m} and n={self.n}.")

    def __str__(self) -> str:
        return f"{self.m}-of-{self.n} qualification"

    def fewest_trials(self, spent: float = 0.0) -> int | None:
        return self.m

    def open(self, attempt: int, spent: float, queries: int) -> tuple[Boundary, float]:
        rows = min(self.n, max(queries, self.m)) - self.m + 1
        return Boundary((self.m,) * rows, (0,) * rows), 0.0


@dataclass(frozen=True)
class Certificate:
    """Accept only a pose shown to succeed at ``success_rate`` or more.

    The chance that a search certifies a worse pose is at most ``1 - confidence``, however many
    candidates it tries.
    """

    success_rate: float
    confidence: float = 0.95

    def __post_init__(self) -> None:
        for name, value in (("success_rate", self.success_rate), ("confidence", self.confidence)):
            if not 0 < value < 1:
                raise SearchError(f"{name} must lie between 0 and 1, exclusive, not {value}.")

    def __str__(self) -> str:
        return (
            f"a certificate of success of at least {self.success_rate:g} "
            f"at {100 * self.confidence:g}% confidence"
        )

    def fewest_trials(self, spent: float = 0.0) -> int | None:
        """The shortest accepting run once that share of the error budget is spent, if any."""
        if spent >= 1:
            return None
        return straight_successes(self.success_rate, (1 - self.confidence) * (1 - spent))

    def open(self, attempt: int, spent: float, queries: int) -> tuple[Boundary, float]:
        """The test for the ``attempt``-th candidate, and the error budget's share spent after it.

        Attempt j stakes 1 / (j (j + 1)) of the error budget, or all that is left when the
        queries left would not hold two attempts.
        """
        error = (1 - self.confidence) * (1 - spent)
        stake = error / (attempt + 1)
        if queries <= 2 * straight_successes(self.success_rate, stake):
            return sequential_boundary(self.success_rate, error, queries), 1.0
        return sequential_boundary(self.success_rate, stake, queries), attempt / (attempt + 1)


@dataclass(frozen=True)
class Adaptive:
    """Take as few fresh trials as the task's own evidence allows, and at least one. It screens."""

    # Where there is most doubt. It is stricter than 5-of-6, to pay for accepting others early.
    LONGEST: ClassVar = Boundary((5, 7), (0, 0))

    def __str__(self) -> str:
        return "adaptive qualification"

    def fewest_trials(self, spent: float = 0.0) -> int | None:
        return 1

    def open(self, attempt: int, spent: float, queries: int) -> tuple[Boundary, float]:
        return self.LONGEST, 0.0


Rule = MofN | Certificate | Adaptive
Stated = Mapping[str, Any] | str


def rule_of(stated: Stated | None) -> Rule | None:
    """The rule that a search's `qualification` states."""
    if stated is None or stated == "adaptive":
        return Adaptive() if stated else None
    if isinstance(stated, Mapping):
        with suppress(TypeError):
            return (MofN if "m" in stated else Certificate)(**stated)
    raise SearchError(f"qualification is like {{'m': 5, 'n': 6}} or 'adaptive', not {stated!r}.")


def stated_as(rule: Rule) -> Stated:
    return "adaptive" if isinstance(rule, Adaptive) else asdict(rule)


def least_budget(rule: Rule | None) -> int:
    """The smallest budget that can accept: one discovery, then nothing but successes."""
    trials = rule.fewest_trials() if rule else None
    return 1 + (trials or 0)


def default_budget(rule: Rule | None) -> int:
    """Room for about three attempts: 20 for 5-of-6, 90 to certify 0.8 at 95%."""
    if isinstance(rule, Certificate):
        return max(20, 6 * least_budget(rule))
    return max(20, 3 * rule.n + 2) if isinstance(rule, MofN) else 20


@dataclass(frozen=True)
class Plan:
    """What a search was asked to do.

    Attributes:
        method: A label. The prior that is searched decides the method.
        budget: The most queries that discovery and qualification may take together.
        rule: ``None`` accepts the first discovery success, with no evidence.
        parallelism: Above 1, trials go out in rounds of up to this many, needed or not.
        max_infeasible: The most discoveries that may prove infeasible. None is twice the budget.
    """

    method: str
    budget: int
    rule: Rule | None
    parallelism: int = 1
    seed: int = 0
    max_infeasible: int | None = None

    def __post_init__(self) -> None:
        if self.parallelism < 1:
            raise SearchError(f"parallelism must be at least 1, not {self.parallelism}.")
        if self.max_infeasible is not None and self.max_infeasible < 1:
            raise SearchError(f"max_infeasible must be at least 1, not {self.max_infeasible}.")
        least = least_budget(self.rule)
        if self.budget < least:
            raise SearchError(
                f"A budget of {self.budget} can never pass {self.rule or 'discovery'}: that takes "
                f"1 discovery rollout and {least - 1} straight successes. "
                f"Set budget to at least {least}."
            )

    @property
    def infeasible_cap(self) -> int:
        return self.max_infeasible or 2 * self.budget

    @property
    def reliable(self) -> float:
        """The true success rate that the search aims for."""
        return self.rule.success_rate if isinstance(self.rule, Certificate) else RELIABLE
