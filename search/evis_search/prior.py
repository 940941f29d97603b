"""The interface of a search method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from evis_search.evidence import Ledger
from evis_search.history import Floats, Mask
from evis_search.steps import Proposal


class Prior(ABC):
    """What a method made of history. It says where to look and has no say in what is accepted.

    A prior does not change once fitted, so searches and threads may share it.

    Attributes:
        candidates: (K, d) points in the unit cube.
        expected: (K,) the success that history expects in the target, if the method uses history.
    """

    def __init__(self, candidates: Floats, expected: Floats | None = None) -> None:
        self.candidates = candidates
        self.expected = expected

    @abstractmethod
    def discover(self, ledger: Ledger, allowed: Mask) -> Proposal | None:
        """One of the ``allowed`` candidates, of which there is at least one, or None to stop."""

    def choose(self, ledger: Ledger, qualifiable: Sequence[int], allowed: Mask) -> Proposal | None:
        """The next rollout. By default, a success is qualified until it is decided."""
        if qualifiable:
            return Proposal(qualifiable[0], "qualification", "qualifying a discovery success")
        return self.discover(ledger, allowed)

    def committed_trials(self, ledger: Ledger, candidate: int) -> int:
        """How many more qualification trials of ``candidate`` this method is certain to ask for."""
        return ledger.attempt(candidate).certain_trials(ledger.left)

    def best_guess(self, ledger: Ledger) -> int | None:
        """The most promising candidate of a search that abstains."""
        tallies = ledger.tallies()
        if ledger.provisional:
            return max(ledger.provisional, key=lambda k: (tallies[k][0] + 1) / (tallies[k][1] + 2))
        if self.expected is None:
            return None
        untried = np.ones(ledger.size, dtype=bool)
        untried[ledger.discoveries] = False
        return best_of(self.expected, untried) if untried.any() else None


def best_of(scores: Floats, allowed: Mask) -> int:
    return int(np.where(allowed, scores, -np.inf).argmax())
