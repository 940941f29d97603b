"""Choose a search's next trials: in the report's transaction if that is quick, or else after it."""

from sqlalchemy import Connection

from evis_search import Trial
from evis_search.history import OUTCOMES
from evis_service import catalog
from evis_service.searches import lifecycle
from evis_service.searches.model_cache import ModelCache, plan_of
from evis_service.searches.state import SearchState
from evis_storage import searches, tasks
from evis_storage.database import Database


def step_if_quick(state: SearchState, models: ModelCache, history_epoch: int) -> None:
    """Others wait for this transaction's lock, so anything slow is left to `catch_up`."""
    search = state.search
    model = models.kept(search.id, history_epoch, search.has_features)
    if model and model.is_quick:
        trials = _trials(state.connection, search.id)
        lifecycle.advance(state, model.step(plan_of(vars(search)), trials))
    else:
        search.awaits_step = True


def catch_up(database: Database, models: ModelCache, search_id: int) -> None:
    """Take the step that a search awaits, if it does. The lock is held only to store it."""
    while True:
        with database.snapshot() as connection:
            search = searches.get(connection, search_id)
            if search is None or not search.awaits_step:
                return
            trials = _trials(connection, search_id)
            history_epoch = catalog.find_task(connection, search.task).history_epoch
        model = models.get(search_id, history_epoch, search.has_features)
        study = model.step(plan_of(vars(search)), trials)
        with database.write() as connection:
            tasks.lock(connection, search.task_id)
            with SearchState(connection, search_id) as state:
                # Another report, or another process's step, may have come in between.
                if state.search.awaits_step and _trials(connection, search_id) == trials:
                    lifecycle.advance(state, study)
        if not state.search.is_open:
            models.forget(search_id)


def _trials(connection: Connection, search_id: int) -> list[Trial]:
    return [
        Trial(candidate, purpose, OUTCOMES.get(outcome), *counts)
        for candidate, purpose, outcome, *counts in searches.outcomes(connection, search_id)
    ]
