"""Each running search's study, fitted to history once and kept in memory."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from cachetools import LRUCache

from evis.limits import MEBIBYTE
from evis.models.searches import Search
from evis_search import Plan, SearchError, Study, Trial
from evis_search.features import Features
from evis_search.memory import array_bytes
from evis_search.qualification import rule_of
from evis_search.steps import LARGEST_DISCOVERY_ROUND
from evis_service import catalog, pools, refusals
from evis_service.searches import views
from evis_service.searches.history_cache import Columns, HistoryCache, within
from evis_storage import contexts, searches
from evis_storage.contexts import ContextRow
from evis_storage.database import Database
from evis_storage.tasks import TaskRow

_BYTES_KEPT = 384 * MEBIBYTE
# A larger model counts as this much, so that one such is kept beside small ones.
_LARGE_BYTES = 320 * MEBIBYTE
# Of candidates times stages. Larger models are fitted one at a time.
_LARGE_SIZE = 16_384
_BYTES_FOR_SIZE = 4096
# Of candidates times stages times the starts in a round.
_QUICK_SIZE = 8192
_QUICK_SECONDS = 0.05


def plan_of(search: Mapping[str, Any]) -> Plan:
    """From a search's columns."""
    names = "method", "budget", "parallelism", "seed", "max_infeasible"
    return Plan(rule=rule_of(search["qualification"]), **{name: search[name] for name in names})


class Model:
    """A fitted study, which knows whether its steps are quick enough to take under a lock."""

    def __init__(
        self, study: Study, history_epoch: int, has_features: bool, parallelism: int
    ) -> None:
        self.study, self.history_epoch, self.has_features = study, history_epoch, has_features
        held = study.prior.most_bytes() + array_bytes(study.floor)
        self.bytes = min(held + MEBIBYTE // 4, _LARGE_BYTES)
        starts = min(parallelism, LARGEST_DISCOVERY_ROUND)
        self.is_quick = max(len(study.space.candidates), 512) * study.stages * starts <= _QUICK_SIZE

    def step(self, plan: Plan, trials: Sequence[Trial]) -> Study:
        """The study after these trials, with its next step worked out."""
        began = time.thread_time()
        study = self.study.restarted(plan, trials)
        # Steps grow slower as trials gather.
        if study.result is None and time.thread_time() - began > _QUICK_SECONDS:
            self.is_quick = False
        return study


class ModelCache:
    """A search stores what it was fitted to, so any process can fit its study again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.history = HistoryCache(database)
        self._models: LRUCache[int, Model] = LRUCache(_BYTES_KEPT, lambda model: model.bytes)
        self._lock, self._large_fit = threading.Lock(), threading.Lock()

    def kept(self, search_id: int, history_epoch: int, has_features: bool = False) -> Model | None:
        """None also once rollouts were voided, or features measured, perhaps in another process."""
        with self._lock:
            model = self._models.get(search_id)
        is_current = model and model.history_epoch == history_epoch
        return model if model and is_current and model.has_features >= has_features else None

    def get(self, search_id: int, history_epoch: int, has_features: bool = False) -> Model:
        if (model := self.kept(search_id, history_epoch, has_features)) is None:
            self.keep(search_id, model := self._fit_again(search_id))
        return model

    def keep(self, search_id: int, model: Model) -> None:
        with self._lock:
            self._models[search_id] = model

    def forget(self, search_id: int) -> None:
        with self._lock:
            self._models.pop(search_id, None)

    def features(self, target: ContextRow, past: Columns) -> Features:
        """Today's, by context id. Only those that the target has are of use."""
        ids = np.unique(past["context"]).tolist() if target.features else []
        with self._database.read() as connection:
            found = [*contexts.among(connection, "id", ids), target]
        names = target.features.keys()
        return {str(c.id): {n: c.features[n] for n in c.features if n in names} for c in found}

    def fit(
        self, method: str, task: TaskRow, target_id: int, past: Columns, features: Features
    ) -> Study:
        pool = pools.get(self._database.engine, task.pool_id)
        size = len(pool.candidates) * len(task.stages)
        with self._large_fit if size > _LARGE_SIZE else nullcontext():
            self._make_room(min(size * _BYTES_FOR_SIZE, _LARGE_BYTES))
            try:
                return Study(
                    pool,
                    past,
                    context=target_id,
                    features=features,
                    stages=task.stages,
                    method=method,
                )
            except SearchError as error:
                raise refusals.invalid(str(error)) from None

    def _make_room(self, needed: int) -> None:
        """What a new model would push out goes before it is built, and not after."""
        with self._lock:
            while self._models and self._models.currsize + needed > _BYTES_KEPT:
                self._models.popitem()

    def _fit_again(self, search_id: int) -> Model:
        with self._database.read() as connection:
            search = views.find(connection, Search, search_id)
            task = catalog.find_task(connection, search.task)._replace(pool_id=search.pool_id)
            target = catalog.find_context(connection, search.context)
            features: Features | None = searches.features_of(connection, search_id)
        stored = self.history.current(task)
        allowed, last = search.history_context_ids, search.history_last_id
        past = within(stored, last, allowed, target, search.changed_after)
        if search.ended_at:
            features = self.features(target, past)
        study = self.fit(search.method, task, target.id, past, features or {})
        return Model(study, task.history_epoch, features is not None, search.parallelism)
