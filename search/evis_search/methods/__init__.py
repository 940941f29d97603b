"""The search methods by name. Each fits a `Prior` to history."""

from collections.abc import Callable

import numpy as np

from evis_search.errors import SearchError
from evis_search.history import Floats, History
from evis_search.methods.bayes.method import BayesPrior
from evis_search.methods.paper.method import FixedBudgetPrior, PaperPrior, ReusePrior
from evis_search.methods.sobol import SobolPrior
from evis_search.prior import Prior

Method = Callable[[History, Floats, int], Prior]

METHODS: dict[str, Method] = {
    "evis": PaperPrior.fit,
    "evis-bayes": BayesPrior,
    "evis-fixed": FixedBudgetPrior.fit,
    "history-reuse": ReusePrior.fit,
    "sobol": lambda history, candidates, stages: SobolPrior(candidates),
}
DEFAULT_METHOD = "evis-bayes"


def fit(method: str | Method, history: History, candidates: Floats, stages: int) -> Prior:
    """The costly part of a search. The same arguments always give the same prior.

    Args:
        candidates: (K, d) points, scaled like history's.
        stages: How many stages the task has.
    """
    fit_prior = METHODS.get(method) if isinstance(method, str) else method
    if fit_prior is None:
        raise SearchError(f"Unknown method {method!r}. Choose one of: {', '.join(METHODS)}.")
    candidates = np.array(candidates, dtype=np.float64)
    if candidates.ndim != 2 or not candidates.size or not np.isfinite(candidates).all():
        raise SearchError("A search needs at least one candidate, as a (K, d) array of numbers.")
    if len(history) and history.points.shape[1] != candidates.shape[1]:
        raise SearchError(
            f"History has {history.points.shape[1]} dimensions and the candidates "
            f"have {candidates.shape[1]}."
        )
    return fit_prior(history, candidates, stages)
