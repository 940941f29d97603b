"""Each running search's study, fitted to history once and kept in memory."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from evis.limits import MEBIBYTE
from evis.models.searches import Search
from evis_search import DEFAULT_METHOD, Plan, SearchError, Study, Trial
from evis_search.features import Features
from evis_search.memory import array_bytes
from evis_search.qualification import rule_of
from evis_search.steps import LARGEST_DISCOVERY_ROUND
from evis_service import catalog, pools, refusals
from evis_service.searches import links, views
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
    fields = {name: search[name] for name in ("method", "budget", "parallelism", "max_infeasible")}
    # With no history, searches that start together would otherwise all try the same poses.
    seed = search["seed"] + search["companions"] * (search["method"] == DEFAULT_METHOD)
    return Plan(rule=rule_of(search["qualification"]), seed=seed, **fields)


class Basis(NamedTuple):
    """A study is out of date once any of these has moved, perhaps in another process."""

    history_epoch: int
    shared_last_id: int
    has_features: bool


class Model:
    """A fitted study, which knows whether its steps are quick enough to take under a lock."""

    def __init__(self, study: Study, basis: Basis, search: Mapping[str, Any]) -> None:
        self.study, self.basis = study, basis
        held = study.prior.most_bytes()
        if search["qualification"] == "adaptive":
            # This fits its model of reliability, which must not be left to a step under a lock.
            study.restarted(plan_of(search)).ask()
        else:
            study.reliability = None
        held += array_bytes((study.floor, study.reliability))
        self.bytes = min(held + MEBIBYTE // 4, _LARGE_BYTES)
        starts = min(search["parallelism"], LARGEST_DISCOVERY_ROUND)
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

    def kept(self, search_id: int, basis: Basis) -> Model | None:
        with self._lock:
            model = self._models.get(search_id)
        # A search drops its features when it ends.
        return (
            model if model and model.basis in {basis, basis._replace(has_features=True)} else None
        )

    def get(self, search_id: int) -> Model:
        with self._database.snapshot() as connection:
            search = views.find(connection, Search, search_id)
            task = catalog.find_task(connection, search.task)._replace(pool_id=search.pool_id)
            epoch = links.epoch(connection, task.history_epoch, search.linked)
            basis = Basis(epoch, search.shared_last_id, search.has_features)
            if model := self.kept(search_id, basis):
                return model
            target = catalog.find_context(connection, search.context)
            features: Features | None = searches.features_of(connection, search_id)
        past, linked = self.histories(task, target, vars(search))
        if search.ended_at:
            features = self.features(target, past, *linked.values())
        study = self.fit(search.method, task, target.id, past, linked, features or {})
        self.keep(search_id, model := Model(study, basis, vars(search)))
        return model

    def keep(self, search_id: int, model: Model) -> None:
        with self._lock:
            self._models[search_id] = model

    def forget(self, search_id: int) -> None:
        with self._lock:
            self._models.pop(search_id, None)

    def histories(
        self, task: TaskRow, target: ContextRow, search: Mapping[str, Any]
    ) -> tuple[Columns, dict[str, Columns]]:
        """The rollouts that a search's columns say it learns from: its task's, and others'."""
        allowed, linked = search["history_context_ids"], {}
        taken = {link["task"]: link for link in search["linked"] or ()}
        with self._database.read() as connection:
            sources = links.usable(connection, task, list(taken))
        for source in sources:
            last, changed_after = (taken[source.name][key] for key in ("last_id", "changed_after"))
            theirs = within(self.history.current(source), last, allowed, target, changed_after)
            linked[source.name] = links.translated(theirs, source, task)
        last, rest = search["history_last_id"], (search["changed_after"], search["shared_last_id"])
        return within(self.history.current(task), last, allowed, target, *rest), linked

    def features(self, target: ContextRow, *histories: Columns) -> Features:
        """Today's, by context id. Only those that the target has are of use."""
        used = [past["context"] for past in histories]
        ids = np.unique(np.concatenate(used)).tolist() if target.features else []
        with self._database.read() as connection:
            found = [*contexts.among(connection, "id", ids), target]
        names = target.features.keys()
        return {str(c.id): {n: c.features[n] for n in c.features if n in names} for c in found}

    def fit(
        self,
        method: str,
        task: TaskRow,
        target_id: int,
        past: Columns,
        linked: dict[str, Columns],
        features: Features,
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
                    learns_from=linked,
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
