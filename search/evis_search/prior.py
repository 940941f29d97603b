"""The interface of a search method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evis_search.evidence import Evidence, Purpose
from evis_search.history import Floats, Mask
from evis_search.memory import array_bytes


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


class Prior(ABC):
    """What a method made of history. It says where to look and has no say in what is accepted.

    A prior does not change once fitted, so searches and threads may share it.

    Attributes:
        candidates: (K, d) points in the unit cube.
        expected: (K,) the success that history expects in the target, if the method uses history.
        spends_whole_budget: Whether the search goes on after an acceptance.
    """

    spends_whole_budget = False

    def __init__(self, candidates: Floats, expected: Floats | None = None) -> None:
        self.candidates = candidates
        self.expected = expected

    def most_bytes(self) -> int:
        """The most memory that it holds during a search."""
        return array_bytes(self)

    @abstractmethod
    def discover(self, evidence: Evidence, allowed: Mask) -> Proposal | None:
        """One of the ``allowed`` candidates, of which there is at least one, or None to stop."""

    def choose(
        self, evidence: Evidence, qualifiable: Sequence[int], allowed: Mask
    ) -> Proposal | None:
        """The next rollout. By default, a success is qualified until it is decided."""
        if qualifiable:
            return Proposal(qualifiable[0], "qualification", "qualifying a discovery success")
        return self.discover(evidence, allowed)

    def committed_trials(self, evidence: Evidence, candidate: int) -> int:
        """How many more qualification trials of ``candidate`` this method is certain to ask for."""
        return evidence.attempt(candidate).certain_trials(evidence.left)

    def best_guess(self, evidence: Evidence) -> int | None:
        """The most promising candidate of a search that abstains."""
        tallies = evidence.tallies()
        if evidence.provisional:
            return max(
                evidence.provisional, key=lambda k: (tallies[k][0] + 1) / (tallies[k][1] + 2)
            )
        if self.expected is None:
            return None
        untried = np.ones(evidence.size, dtype=bool)
        untried[[*evidence.discoveries, *evidence.infeasible]] = False
        return best_of(self.expected, untried) if untried.any() else None


def best_of(scores: Floats, allowed: Mask) -> int:
    return int(np.where(allowed, scores, -np.inf).argmax())
