"""`evis`, `evis-fixed` and `history-reuse`."""

import numpy as np

from evis_search.evidence import Ledger
from evis_search.history import Floats, Mask, Outcome
from evis_search.methods.paper.hypotheses import Hypotheses, interleave, percentile_ranks
from evis_search.methods.paper.recovery import OPERATORS, Ranks
from evis_search.methods.sobol import next_in_sequence
from evis_search.prior import Prior, best_of
from evis_search.steps import Proposal

# Recovery takes over after this many proposals have run, or at the first rejection.
PROPOSALS = 5


class ReusePrior(Prior):
    """Goes down history's interleaved order, whatever the target shows."""

    def __init__(self, candidates: Floats, hypotheses: Hypotheses) -> None:
        super().__init__(candidates, hypotheses.expected)
        self._order = interleave(hypotheses.members)

    def discover(self, ledger: Ledger, allowed: Mask) -> Proposal | None:
        if not self._order:
            candidate = next_in_sequence(self.candidates, ledger, allowed)
            return Proposal(candidate, "discovery", "no history: Sobol")
        untested = ledger.least_tried(allowed)
        candidate, proposer = next(entry for entry in self._order if untested[entry[0]])
        return Proposal(candidate, "discovery", proposer)


class PaperPrior(ReusePrior):
    """History's proposals first, then the recovery operators in turn."""

    def __init__(self, candidates: Floats, hypotheses: Hypotheses) -> None:
        super().__init__(candidates, hypotheses)
        flat = [np.full((1, len(candidates)), 0.5)]
        kinds = [percentile_ranks(member.scores) for member in hypotheses.members] or flat
        # Every kind of predictor weighs the same, however many contexts there are.
        weights = np.concatenate([np.full(len(kind), 1 / len(kind)) for kind in kinds])
        ranks = np.vstack(kinds)
        mean = np.average(ranks, axis=0, weights=weights)
        spread = np.sqrt(np.average((ranks - mean) ** 2, axis=0, weights=weights)).round(12)
        self._ranks = Ranks(candidates, ranks[0], mean, spread, hypotheses.bandwidth)

    def discover(self, ledger: Ledger, allowed: Mask) -> Proposal | None:
        turn = self.recovery_turn(ledger)
        if turn is None:
            return super().discover(ledger, allowed)
        views = [(name, operator(self._ranks, ledger)) for name, operator in OPERATORS]
        usable = [(name, scores) for name, scores in views if scores is not None]
        name, scores = usable[turn % len(usable)]
        candidate = best_of(scores, ledger.least_tried(allowed))
        return Proposal(candidate, "discovery", f"recovery: {name}")

    @staticmethod
    def recovery_turn(ledger: Ledger) -> int | None:
        """How many recovery rollouts have run, or None while history's proposals last."""
        ran, proposals = 0, PROPOSALS
        for trial in ledger.judged:
            if trial.purpose == "qualification":
                proposals = min(proposals, ran)
            elif trial.outcome != Outcome.INFEASIBLE:
                ran += 1
        turn = ran + len(ledger.this_round) - proposals
        return turn if turn >= 0 else None
