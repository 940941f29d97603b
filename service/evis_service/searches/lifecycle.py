"""Start a search, advance it after each result, cancel it and resume it."""

from dataclasses import asdict

import numpy as np

from evis import limits
from evis.models.searches import Search, SearchRequest
from evis_search import Plan, SearchError, Study, Trial
from evis_search.history import OUTCOMES
from evis_search.qualification import default_budget, rule_of
from evis_service import catalog, refusals
from evis_service.history.cache import last_id, within
from evis_service.searches import views
from evis_service.searches.model_cache import ModelCache
from evis_service.searches.state import NewTrial, SearchState, first_trial_seed
from evis_storage import cost_sums, searches
from evis_storage.database import Database


def start(database: Database, models: ModelCache, request: SearchRequest) -> Search:
    qualification = request.model_dump()["qualification"]
    try:
        rule = rule_of(qualification)
        budget = request.budget or min(default_budget(rule), limits.BUDGET)
        Plan(request.method, budget, rule)
    except SearchError as error:
        raise refusals.invalid(str(error)) from None
    with database.read() as connection:
        task = catalog.find_task(connection, request.task)
        target = catalog.find_context(connection, request.context)
        allowed = None
        if request.history is not None:
            allowed = sorted(catalog.context_ids(connection, request.history).values())

    # Fitting is the slow part, so it happens before any lock is taken.
    stored = models.history.current(task)
    past = within(stored, last_id(stored), allowed)
    study = models.fit(request.method, task, target, past)
    # A trial that repeated the seed of a rollout in its history would not be fresh evidence.
    earlier_here = int(np.count_nonzero(past["context"] == target.id))

    with database.write() as connection:
        if catalog.locked_task(connection, request.task).pool_id != task.pool_id:
            raise refusals.conflict(f"Task {task.name!r} changed meanwhile. Ask again.")
        with SearchState.create(
            connection,
            **request.model_dump(include={"method", "seed", "parallelism", "confirmations"}),
            task_id=task.id,
            context_id=target.id,
            pool_id=task.pool_id,
            budget=budget,
            qualification=qualification,
            first_trial_seed=first_trial_seed(request.seed, target.name, earlier_here),
            history_context_ids=allowed,
            history_last_id=last_id(stored),
            history_size=len(past["id"]),
        ) as state:
            advance(state, study)
        search = Search.model_validate(views.details(connection, state.search))
    models.keep(search.id, study)
    return search


def advance(state: SearchState, fitted: Study) -> None:
    """Issue the trials that the study asks for next, or end the search with its result."""
    search, rule = state.search, rule_of(state.search.qualification)
    trials = [
        Trial(candidate, purpose, OUTCOMES.get(outcome), completed)
        for candidate, purpose, outcome, completed in searches.outcomes(state.connection, search.id)
    ]
    plan = Plan(search.method, search.budget, rule, search.parallelism, search.seed)
    study = fitted.restarted(plan, trials)
    if (result := study.result) is None:
        asked = iter(study.ask, None)
        state.issue(
            [NewTrial(t.number, t.candidate, t.purpose, t.reason, t.probability) for t in asked]
        )
        return
    state.end(result.status, result.reason)
    search.answer, search.best_guess = result.configuration, result.unqualified_best_guess
    cost_sums.add_ending(state.connection, search)
    if result.evidence:
        search.evidence = asdict(result.evidence)
        answer = search.evidence.pop("candidate")
        numbers = range(len(trials), len(trials) + search.confirmations)
        state.issue([NewTrial(n, answer, "confirmation", "the answer") for n in numbers])


def cancel(state: SearchState) -> None:
    """Stop issuing rollouts. One that has ended keeps its result, less any confirmations due."""
    if state.search.is_open:
        state.end("cancelled", "Cancelled on request.")
    else:
        searches.withdraw_queued(state.connection, state.search.id)


def resume(state: SearchState) -> None:
    search = state.search
    if not search.is_open:
        raise refusals.conflict(
            f"Search {search.id} is {search.status}, and only a paused one can be resumed. "
            "Start a new one: it will learn from this one's rollouts."
        )
    searches.reset_retries(state.connection, search.id)
    search.status, search.reason = "running", None
    state.notify_workers()
