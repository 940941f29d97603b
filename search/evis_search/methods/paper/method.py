"""`evis`, `evis-fixed` and `history-reuse`."""

from typing import Self

import numpy as np

from evis_search.evidence import Evidence, is_free
from evis_search.history import Floats, History, Mask
from evis_search.methods.paper.hypotheses import (
    Hypotheses,
    fit_hypotheses,
    interleave,
    percentile_ranks,
)
from evis_search.methods.paper.recovery import OPERATORS, Ranks
from evis_search.methods.sobol import next_in_sequence
from evis_search.prior import Prior, Proposal, best_of

# Recovery takes over after this many proposals have run, or at the first rejection.
PROPOSALS = 5


class ReusePrior(Prior):
    """Goes down history's interleaved order, whatever the target shows."""

    def __init__(self, candidates: Floats, hypotheses: Hypotheses) -> None:
        super().__init__(candidates, hypotheses.expected)
        self._order = interleave(hypotheses.kinds)

    @classmethod
    def fit(cls, history: History, candidates: Floats, stages: int) -> Self:
        return cls(candidates, fit_hypotheses(history, candidates, stages))

    def discover(self, evidence: Evidence, allowed: Mask) -> Proposal | None:
        if not self._order:
            candidate = next_in_sequence(self.candidates, evidence, allowed)
            return Proposal(candidate, "discovery", "no history: Sobol")
        untested = evidence.least_tried(allowed)
        candidate, proposer = next(entry for entry in self._order if untested[entry[0]])
        return Proposal(candidate, "discovery", proposer)


class PaperPrior(ReusePrior):
    """History's proposals first, then the recovery operators in turn."""

    def __init__(self, candidates: Floats, hypotheses: Hypotheses) -> None:
        super().__init__(candidates, hypotheses)
        flat = [np.full((1, len(candidates)), 0.5)]
        kinds = [percentile_ranks(each.scores) for each in hypotheses.kinds] or flat
        # Every kind of predictor weighs the same, however many contexts there are.
        weights = np.concatenate([np.full(len(kind), 1 / len(kind)) for kind in kinds])
        ranks = np.vstack(kinds)
        mean = np.average(ranks, axis=0, weights=weights)
        spread = np.sqrt(np.average((ranks - mean) ** 2, axis=0, weights=weights)).round(12)
        self._ranks = Ranks(candidates, ranks[0], mean, spread, hypotheses.bandwidth)

    def discover(self, evidence: Evidence, allowed: Mask) -> Proposal | None:
        turn = self.recovery_turn(evidence)
        if turn is None:
            return super().discover(evidence, allowed)
        views = [(name, operator(self._ranks, evidence)) for name, operator in OPERATORS]
        usable = [(name, scores) for name, scores in views if scores is not None]
        name, scores = usable[turn % len(usable)]
        candidate = best_of(scores, evidence.least_tried(allowed))
        return Proposal(candidate, "discovery", f"recovery: {name}")

    @staticmethod
    def recovery_turn(evidence: Evidence) -> int | None:
        """How many recovery rollouts have run, or None while history's proposals last."""
        ran, proposals = 0, PROPOSALS
        for trial in evidence.judged:
            if trial.purpose == "qualification":
                proposals = min(proposals, ran)
            elif not is_free(trial.purpose, trial.outcome):
                ran += 1
        turn = ran + len(evidence.this_round) - proposals
        return turn if turn >= 0 else None


class FixedBudgetPrior(PaperPrior):
    spends_whole_budget = True
