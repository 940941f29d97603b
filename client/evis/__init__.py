"""The EVIS client and its wire models. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evis.client import Client as Client
    from evis.definitions import read_task as read_task
    from evis.errors import EvisError as EvisError
    from evis.errors import LeaseLost as LeaseLost
    from evis.errors import NoAnswer as NoAnswer
    from evis.errors import NotFound as NotFound
    from evis.errors import Refused as Refused
    from evis.errors import Unavailable as Unavailable
    from evis.models.rollouts import Provenance as Provenance
    from evis.models.rollouts import Rollout as Rollout
    from evis.models.rollouts import RolloutRecord as RolloutRecord
    from evis.models.rollouts import Timings as Timings
    from evis.models.searches import Certificate as Certificate
    from evis.models.searches import Collection as Collection
    from evis.models.searches import Initiation as Initiation
    from evis.models.searches import MofN as MofN
    from evis.models.searches import Search as Search
    from evis.models.searches import SearchRequest as SearchRequest
    from evis.models.tasks import Context as Context
    from evis.models.tasks import ContextSpec as ContextSpec
    from evis.models.tasks import Dimension as Dimension
    from evis.models.tasks import Task as Task
    from evis.models.tasks import TaskSpec as TaskSpec
    from evis.models.workers import Lease as Lease
    from evis.models.workers import Report as Report
    from evis.models.workers import Worker as Worker
    from evis.models.workers import WorkerSpec as WorkerSpec

_NAMES_BY_MODULE = {
    "client": ["Client"],
    "definitions": ["read_task"],
    "errors": ["EvisError", "LeaseLost", "NoAnswer", "NotFound", "Refused", "Unavailable"],
    "models.rollouts": ["Provenance", "Rollout", "RolloutRecord", "Timings"],
    "models.searches": [
        "Certificate",
        "Collection",
        "Initiation",
        "MofN",
        "Search",
        "SearchRequest",
    ],
    "models.tasks": ["Context", "ContextSpec", "Dimension", "Task", "TaskSpec"],
    "models.workers": ["Lease", "Report", "Worker", "WorkerSpec"],
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'evis' has no attribute {name!r}")
        return getattr(import_module(f"evis.{_MODULES[name]}"), name)
