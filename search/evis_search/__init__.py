"""Search methods and the rules of evidence, with no I/O and no clock. Start at `Study`."""

from evis_search.errors import SearchError as SearchError
from evis_search.evidence import Trial as Trial
from evis_search.history import History as History
from evis_search.history import Outcome as Outcome
from evis_search.methods import DEFAULT_METHOD as DEFAULT_METHOD
from evis_search.methods import METHODS as METHODS
from evis_search.methods import fit as fit
from evis_search.prior import Prior as Prior
from evis_search.prior import Proposal as Proposal
from evis_search.qualification import Adaptive as Adaptive
from evis_search.qualification import Certificate as Certificate
from evis_search.qualification import MofN as MofN
from evis_search.qualification import Plan as Plan
from evis_search.space import Space as Space
from evis_search.space import sobol_points as sobol_points
from evis_search.steps import Abstained as Abstained
from evis_search.steps import Accepted as Accepted
from evis_search.steps import next_step as next_step
from evis_search.study import Study as Study
