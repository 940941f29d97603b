"""Fit what history says of a search's candidates, and keep it while the search runs."""

import threading
from collections import OrderedDict
from concurrent.futures import Future

import numpy as np
from sqlalchemy import Connection

from evis_search import History, Prior, fit
from evis_service.history.cache import Histories, Rollouts
from evis_service.pools import Pool, Pools
from evis_storage import contexts, rows, schema
from evis_storage.database import Database, Record

_SEARCHES_KEPT = 256


def _with_features(
    connection: Connection, past: Rollouts, pool: Pool, task_id: int, target: Record
) -> History:
    ids, rows_of_contexts = np.unique(np.append(past.context_ids, target.id), return_inverse=True)
    # A feature that the target lacks says nothing of which contexts are like it.
    names = sorted(target.features)
    known = contexts.features_in_history(connection, task_id) if names else {}
    known[target.id] = target.features
    features = [[known.get(key, {}).get(name, np.nan) for name in names] for key in ids.tolist()]
    return History(
        points=pool.scaled(past.points),
        contexts=rows_of_contexts[:-1],
        outcomes=past.facts[:, 2],
        stages_completed=past.facts[:, 3],
        features=np.array(features).reshape(len(ids), len(names)),
        target=int(rows_of_contexts[-1]),
    )


class Priors:
    """A search stores where its history ends, so any process can fit its prior again."""

    def __init__(self, database: Database, pools: Pools) -> None:
        self._database = database
        self._pools = pools
        self._histories = Histories(database)
        self._kept: OrderedDict[int, Future[Prior]] = OrderedDict()
        self._lock = threading.Lock()

    def stored_rollouts(self, task: Record, pool: Pool) -> Rollouts:
        return self._histories.current(task.id, task.history_epoch, len(pool.space))

    def fit(self, method: str, task: Record, target: Record, pool: Pool, past: Rollouts) -> Prior:
        with self._database.read() as connection:
            history = _with_features(connection, past, pool, task.id, target)
        return fit(method, history, pool.unit_candidates, len(task.stages))

    def at_hand(self, search_id: int) -> Prior | None:
        """The search's prior, if getting it takes no fitting."""
        with self._lock:
            fitted = self._kept.get(search_id)
            if fitted is None or not fitted.done():
                return None
            self._kept.move_to_end(search_id)
        return fitted.result()

    def of(self, search_id: int) -> Prior:
        """The search's prior. Callers that ask at once share one fit."""
        fitted, is_new = self._slot(search_id)
        if is_new:
            try:
                fitted.set_result(self._fit_again(search_id))
            except Exception as error:
                self.forget(search_id)
                fitted.set_exception(error)
        return fitted.result()

    def keep(self, search_id: int, prior: Prior) -> None:
        fitted, is_new = self._slot(search_id)
        if is_new:
            fitted.set_result(prior)

    def forget(self, search_id: int) -> None:
        with self._lock:
            self._kept.pop(search_id, None)

    def _slot(self, search_id: int) -> tuple[Future[Prior], bool]:
        with self._lock:
            is_new = search_id not in self._kept
            if is_new:
                self._kept[search_id] = Future()
                if len(self._kept) > _SEARCHES_KEPT:
                    self._kept.popitem(last=False)
            self._kept.move_to_end(search_id)
            return self._kept[search_id], is_new

    def _fit_again(self, search_id: int) -> Prior:
        with self._database.read() as connection:
            search = rows.get(connection, schema.searches, search_id)
            assert search is not None
            task = rows.get(connection, schema.tasks, search.task_id)
            target = rows.get(connection, schema.contexts, search.context_id)
        assert task is not None
        assert target is not None
        pool = self._pools.get(search.pool_id)
        stored = self.stored_rollouts(task, pool)
        past = stored.within(search.history_last_id, search.history_context_ids)
        return self.fit(search.method, task, target, pool, past)
