"""From a method's name and history to its prior."""

import numpy as np

from evis_search.errors import SearchError
from evis_search.history import Floats, History
from evis_search.methods.bayes.method import BayesPrior
from evis_search.methods.paper.hypotheses import fit_hypotheses
from evis_search.methods.paper.method import PaperPrior, ReusePrior
from evis_search.methods.sobol import SobolPrior
from evis_search.prior import Prior
from evis_search.qualification import check_method


def fit(method: str, history: History, candidates: Floats, stages: int) -> Prior:
    """The costly part of a search. The same arguments always give the same prior.

    Args:
        candidates: (K, d) points, scaled like history's.
        stages: How many stages the task has.
    """
    check_method(method)
    candidates = np.array(candidates, dtype=np.float64)
    if candidates.ndim != 2 or not candidates.size or not np.isfinite(candidates).all():
        raise SearchError("A search needs at least one candidate, as a (K, d) array of numbers.")
    if len(history) and history.points.shape[1] != candidates.shape[1]:
        raise SearchError(
            f"History has {history.points.shape[1]} dimensions and the candidates "
            f"have {candidates.shape[1]}."
        )
    if method == "sobol":
        return SobolPrior(candidates)
    if method == "evis-bayes":
        return BayesPrior(history, candidates, stages)
    hypotheses = fit_hypotheses(history, candidates, stages)
    return (ReusePrior if method == "history-reuse" else PaperPrior)(candidates, hypotheses)
