"""Search methods and the rules of evidence. Pure functions: no I/O and no clock.

``fit`` turns history into a prior; ``next_step`` turns a prior, a plan and the trials so far into
the next rollouts or a verdict.
"""

from evis_search.engine import next_step
from evis_search.errors import SearchError
from evis_search.history import History, Outcome
from evis_search.methods import fit
from evis_search.methods.sites import default_candidate_count, sobol_points
from evis_search.prior import Prior
from evis_search.qualification import (
    DEFAULT_METHOD,
    METHODS,
    RELIABLE,
    Certificate,
    MofN,
    Plan,
    Rule,
    default_budget,
    least_budget,
    lower_bound,
)
from evis_search.steps import Abstained, Accepted, Proposal, Purpose, Step, Trial

__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "RELIABLE",
    "Abstained",
    "Accepted",
    "Certificate",
    "History",
    "MofN",
    "Outcome",
    "Plan",
    "Prior",
    "Proposal",
    "Purpose",
    "Rule",
    "SearchError",
    "Step",
    "Trial",
    "default_budget",
    "default_candidate_count",
    "fit",
    "least_budget",
    "lower_bound",
    "next_step",
    "sobol_points",
]
