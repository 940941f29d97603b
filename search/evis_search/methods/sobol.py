"""The baseline that ignores history."""

from evis_search.evidence import Evidence
from evis_search.history import Floats, Mask
from evis_search.prior import Prior, Proposal, best_of
from evis_search.space import shifted_sobol_point


class SobolPrior(Prior):
    """Follows a Sobol sequence, taking the untested candidate nearest to each of its points."""

    def discover(self, evidence: Evidence, allowed: Mask) -> Proposal:
        return Proposal(next_in_sequence(self.candidates, evidence, allowed), "discovery", "Sobol")


def next_in_sequence(candidates: Floats, evidence: Evidence, allowed: Mask) -> int:
    point = shifted_sobol_point(len(evidence.discoveries), candidates.shape[1], evidence.plan.seed)
    low, high = candidates.min(axis=0), candidates.max(axis=0)
    distances = ((candidates - (low + point * (high - low))) ** 2).sum(axis=1)
    return best_of(-distances, evidence.least_tried(allowed))
