"""The five recovery operators. Each scores every candidate, or returns None if it has no view."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evis_search.evidence import Evidence
from evis_search.history import Floats
from evis_search.methods.sites import squared_distances

_EPSILON = 0.1
_RIDGE = 0.5
# Only this many of the latest candidates tried inform an operator, which bounds a step's cost.
_LATEST = 128


@dataclass(frozen=True, eq=False)
class Ranks:
    """History as recovery sees it: percentile ranks alone, each (K,) and flat with no history."""

    candidates: Floats
    pooled: Floats
    mean: Floats
    spread: Floats
    bandwidth: float


def revisit(ranks: Ranks, evidence: Evidence) -> Floats | None:
    return ranks.mean if np.ptp(ranks.mean) > 0 else None


def disagreement(ranks: Ranks, evidence: Evidence) -> Floats | None:
    return ranks.spread * (ranks.mean + _EPSILON) if ranks.spread.any() else None


def coverage(ranks: Ranks, evidence: Evidence) -> Floats | None:
    if not evidence.discoveries:
        return None
    tried = ranks.candidates[evidence.discoveries[-_LATEST:]]
    return np.asarray(squared_distances(tried, ranks.candidates).min(axis=0))


def neighbour(ranks: Ranks, evidence: Evidence) -> Floats | None:
    if not evidence.provisional:
        return None
    successes = ranks.candidates[evidence.provisional[-_LATEST:]]
    return np.asarray(-squared_distances(successes, ranks.candidates).min(axis=0))


def correction(ranks: Ranks, evidence: Evidence) -> Floats | None:
    """The pooled rank plus a kernel ridge regression of the target's residuals from it."""
    tallies = dict(list(evidence.tallies().items())[-_LATEST:])
    if not tallies:
        return None
    tried = list(tallies)
    wins, runs = np.array(list(tallies.values()), dtype=float).T
    distances = squared_distances(ranks.candidates[tried], ranks.candidates)
    kernel = np.exp(-0.5 * distances / ranks.bandwidth**2)
    gram = kernel[:, tried] + np.diag(_RIDGE / runs)
    residuals = wins / runs - ranks.pooled[tried]
    return np.asarray(ranks.pooled + np.linalg.solve(gram, residuals) @ kernel)


OPERATORS: tuple[tuple[str, Callable[[Ranks, Evidence], Floats | None]], ...] = (
    ("target correction", correction),
    ("neighbour of a success", neighbour),
    ("historical ranks", revisit),
    ("hypothesis disagreement", disagreement),
    ("coverage", coverage),
)
