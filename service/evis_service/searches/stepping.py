"""Choose a search's next trials: in the report's transaction if that is quick, or else after it."""

from sqlalchemy import Connection

from evis_search import Trial
from evis_search.history import OUTCOMES
from evis_service import catalog
from evis_service.searches import lifecycle, links, sharing
from evis_service.searches.model_cache import Basis, ModelCache, plan_of
from evis_service.searches.state import SearchState
from evis_storage import rollouts, rows, schema, searches, tasks
from evis_storage.database import Database
from evis_storage.searches import SearchRow


def step_if_quick(
    state: SearchState, models: ModelCache, history_epoch: int, rollout_id: int
) -> None:
    """Others wait for this transaction's lock, so anything slow is left to `catch_up`."""
    connection, search = state.connection, state.search
    epoch = links.epoch(connection, history_epoch, search.linked)
    model = models.kept(search.id, Basis(epoch, search.shared_last_id, search.has_features))
    if not (model and model.is_quick):
        search.awaits_step = True
        return
    trials = _trials(connection, search.id)
    if sharing.would_use(search, trials) and sharing.may_be_behind(search, rollout_id):
        search.awaits_step = True
        return
    lifecycle.advance(state, model.step(plan_of(vars(search)), trials))
    if not search.is_open:
        state.following = _pass_on(connection, search.task_id, rollout_id)


def _pass_on(connection: Connection, task_id: int, newest_id: int) -> int | None:
    """A worker is about to begin the next search, whose first trial was chosen before these ran."""
    search_id = searches.next_unstarted(connection, task_id)
    waiting = searches.get(connection, search_id) if search_id else None
    if not (
        waiting and sharing.would_use(waiting, []) and sharing.may_be_behind(waiting, newest_id)
    ):
        return None
    rows.change(connection, schema.searches, waiting.id, awaits_step=True)
    return waiting.id


def catch_up(database: Database, models: ModelCache, search_id: int) -> int | None:
    """Take the step that a search awaits, if it does. The lock is held only to store it.

    Returns another search that awaits a step now that this one has ended, if any.
    """
    following = None
    while True:
        with database.snapshot() as connection:
            search = searches.get(connection, search_id)
            if search is None or not search.awaits_step:
                return following
            trials = _trials(connection, search_id)
        if sharing.would_use(search, trials) and _share(database, models, search):
            continue
        is_unstarted = len(trials) == 1 and trials[0].outcome is None
        study = models.get(search_id).step(plan_of(vars(search)), () if is_unstarted else trials)
        with database.write() as connection:
            tasks.lock(connection, search.task_id)
            with SearchState(connection, search_id) as state:
                # Another report, or another process's step, may have come in between.
                now = (
                    state.search.awaits_step,
                    state.search.shared_last_id,
                    _trials(connection, search_id),
                )
                if now != (True, search.shared_last_id, trials):
                    continue
                state.search.linked = links.weighed(search.linked, study)
                step = lifecycle.choose_again if is_unstarted else lifecycle.advance
                step(state, study)
            if not state.search.is_open:
                newest_id = rollouts.last_id(connection, task_id=search.task_id)
                following = _pass_on(connection, search.task_id, newest_id)
                models.forget(search_id)


def _share(database: Database, models: ModelCache, search: SearchRow) -> bool:
    """Add what other searches have found to its history, if that is enough to matter."""
    with database.read() as connection:
        task = catalog.find_task(connection, search.task)
        target = catalog.find_context(connection, search.context)
    stored = models.history.current(task)
    if not (changes := sharing.caught_up(search, stored)):
        return False
    features = models.features(target, stored) if search.has_features else None
    with database.write() as connection:
        tasks.lock(connection, search.task_id)
        now = searches.get(connection, search.id)
        if now and now.is_open and now.shared_last_id == search.shared_last_id:
            if features:
                changes["features"] = {
                    **features,
                    **(searches.features_of(connection, now.id) or {}),
                }
            rows.change(connection, schema.searches, search.id, **changes)
    return True


def _trials(connection: Connection, search_id: int) -> list[Trial]:
    return [
        Trial(candidate, purpose, OUTCOMES.get(outcome), *counts)
        for candidate, purpose, outcome, *counts in searches.outcomes(connection, search_id)
    ]
