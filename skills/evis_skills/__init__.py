"""TASC: termination action skill chaining (Hayward and Terzić, ICINCO 2026).

What is named here needs numpy alone. `evis_skills.training` and `evis_skills.hdf5` need the
`train` extra.
"""

from evis_skills.chain import Chain, Run, SubPolicy
from evis_skills.chain_file import load_chain, save_chain
from evis_skills.demonstrations import Dataset, Demonstration
from evis_skills.episodes import Environment, Episode, Expert, evaluate, record
from evis_skills.errors import BadChain, BadDemonstrations, BadState, SkillError
from evis_skills.identity import Identity
from evis_skills.settings import Settings

__all__ = [
    "BadChain",
    "BadDemonstrations",
    "BadState",
    "Chain",
    "Dataset",
    "Demonstration",
    "Environment",
    "Episode",
    "Expert",
    "Identity",
    "Run",
    "Settings",
    "SkillError",
    "SubPolicy",
    "evaluate",
    "load_chain",
    "record",
    "save_chain",
]
