"""TASC: termination action skill chaining (Hayward and Terzić, ICINCO 2026).

What is named here needs numpy alone. `evis_skills.training` and `evis_skills.hdf5` need the
`train` extra.
"""

from evis_skills.chain import Chain as Chain
from evis_skills.chain import Run as Run
from evis_skills.chain import SubPolicy as SubPolicy
from evis_skills.chain_file import load_chain as load_chain
from evis_skills.chain_file import save_chain as save_chain
from evis_skills.demonstrations import Dataset as Dataset
from evis_skills.demonstrations import Demonstration as Demonstration
from evis_skills.episodes import Environment as Environment
from evis_skills.episodes import Episode as Episode
from evis_skills.episodes import Expert as Expert
from evis_skills.episodes import evaluate as evaluate
from evis_skills.episodes import record as record
from evis_skills.errors import BadChain as BadChain
from evis_skills.errors import BadDemonstrations as BadDemonstrations
from evis_skills.errors import BadState as BadState
from evis_skills.errors import SkillError as SkillError
from evis_skills.identity import Identity as Identity
from evis_skills.settings import Settings as Settings
