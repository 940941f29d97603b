"""The baseline that ignores history."""

from evis_search.evidence import Ledger
from evis_search.history import Floats, Mask
from evis_search.methods.sites import shifted_sobol_point
from evis_search.prior import Prior, best_of
from evis_search.steps import Proposal


class SobolPrior(Prior):
    """Follows a Sobol sequence, taking the untested candidate nearest to each of its points."""

    def discover(self, ledger: Ledger, allowed: Mask) -> Proposal:
        return Proposal(next_in_sequence(self.candidates, ledger, allowed), "discovery", "Sobol")


def next_in_sequence(candidates: Floats, ledger: Ledger, allowed: Mask) -> int:
    point = shifted_sobol_point(len(ledger.discoveries), candidates.shape[1], ledger.plan.seed)
    low, high = candidates.min(axis=0), candidates.max(axis=0)
    distances = ((candidates - (low + point * (high - low))) ** 2).sum(axis=1)
    return best_of(-distances, ledger.least_tried(allowed))
