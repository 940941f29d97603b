"""Searches that run together take in each other's rollouts, each time that these would matter."""

from typing import Any

import numpy as np

from evis_search import Outcome, Trial
from evis_service.searches.history_cache import Columns, last_id
from evis_storage.searches import SearchRow

# A search fits its study again once its task's history has grown by this share.
_GROWTH = 0.25


def _enough(search: SearchRow) -> float:
    borrowed: int = sum(link["rollouts"] for link in search.linked or ())
    return max(1, _GROWTH * (search.history_size - borrowed))


def _taken_up_to(search: SearchRow) -> int:
    return max(search.history_last_id, search.shared_last_id)


def would_use(search: SearchRow, trials: list[Trial]) -> bool:
    """A pose that keeps succeeding is qualified whatever history says, unless adaptively."""
    ended = [trial.outcome for trial in trials if trial.outcome is not None]
    is_on_a_run = bool(ended) and ended[-1] == Outcome.SUCCESS
    return search.method != "sobol" and (not is_on_a_run or search.qualification == "adaptive")


def may_be_behind(search: SearchRow, newest_id: int) -> bool:
    """From ids alone, which other tasks use too. Most of its own rollouts are among them."""
    own = 0 if search.shared_last_id else search.queries + search.infeasible_rollouts
    return newest_id - _taken_up_to(search) - own >= _enough(search)


def caught_up(search: SearchRow, stored: Columns) -> dict[str, Any]:
    """The search's columns that change if it takes in what is new, or none if that is little."""
    contexts = stored["context"][np.searchsorted(stored["id"], _taken_up_to(search), "right") :]
    is_new = contexts != search.context_id
    if search.history_context_ids is not None:
        is_new &= np.isin(contexts, search.history_context_ids)
    if (count := int(is_new.sum())) < _enough(search):
        return {}
    return {"shared_last_id": last_id(stored), "history_size": search.history_size + count}
