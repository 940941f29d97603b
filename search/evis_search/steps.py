"""What goes into one step of a search, and what comes out."""

from dataclasses import dataclass
from typing import Literal

from evis_search.history import Outcome

Purpose = Literal["discovery", "qualification"]


@dataclass(frozen=True)
class Trial:
    """A rollout that this search issued. Its ``outcome`` is ``None`` while it is pending."""

    candidate: int
    purpose: Purpose
    outcome: Outcome | None
    stages_completed: int = -1


@dataclass(frozen=True)
class Proposal:
    """A rollout to issue.

    Attributes:
        reason: Which hypothesis or operator chose it.
        probability: The chance that this rollout succeeds, from methods that state one.
    """

    candidate: int
    purpose: Purpose
    reason: str
    probability: float | None = None


@dataclass(frozen=True)
class Accepted:
    """An answer and its evidence, which is the candidate's qualification trials alone."""

    candidate: int
    successes: int
    trials: int
    lower_bound: float
    confidence: float
    certified: bool


@dataclass(frozen=True)
class Abstained:
    """No answer. ``best_guess`` is a candidate that did not qualify."""

    reason: str
    best_guess: int | None


@dataclass(frozen=True)
class Step:
    """Rollouts to add to those pending, or the end of the search. Never both."""

    issue: tuple[Proposal, ...] = ()
    verdict: Accepted | Abstained | None = None
