"""Search methods and the rules of evidence, with no I/O and no clock. Start at `Study`."""

from evis_search.errors import SearchError
from evis_search.evidence import Trial
from evis_search.history import History, Outcome
from evis_search.methods import DEFAULT_METHOD, METHODS, fit
from evis_search.prior import Prior, Proposal
from evis_search.qualification import Certificate, MofN, Plan
from evis_search.space import Space, sobol_points
from evis_search.steps import Abstained, Accepted, next_step
from evis_search.study import Study

__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "Abstained",
    "Accepted",
    "Certificate",
    "History",
    "MofN",
    "Outcome",
    "Plan",
    "Prior",
    "Proposal",
    "SearchError",
    "Space",
    "Study",
    "Trial",
    "fit",
    "next_step",
    "sobol_points",
]
