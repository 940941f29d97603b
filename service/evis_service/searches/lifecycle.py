"""Advance a search after each result, cancel it and resume it."""

from dataclasses import asdict

from sqlalchemy import Connection

from evis_search import Study
from evis_service import catalog, refusals
from evis_service.searches.state import NewTrial, SearchState
from evis_service.sites import candidates
from evis_storage import cost_sums, searches


def advance(state: SearchState, study: Study) -> None:
    """Issue the trials that the study asks for next, or end the search with its result."""
    search = state.search
    search.awaits_step = False
    if (result := study.result) is None:
        asked = iter(study.ask, None)
        state.issue(
            [NewTrial(t.number, t.candidate, t.purpose, t.reason, t.probability) for t in asked]
        )
        return
    state.end(result.status, result.reason)
    search.answer, search.best_guess = result.configuration, result.unqualified_best_guess
    if result.status == "abstained":
        task = catalog.find_task(state.connection, search.task)
        now = candidates.pool_id_now(state.connection, task, search.context_id)
        search.holds = now == search.pool_id
    is_capped = search.infeasible_rollouts >= study.plan.infeasible_cap
    is_stuck = result.status == "abstained" and (is_capped or not search.queries)
    cost_sums.add_ending(state.connection, search, was_stopped_by_floor=is_stuck)
    if result.evidence:
        search.evidence = asdict(result.evidence)
        answer = search.evidence.pop("candidate")
        numbers = range(search.trial_count, search.trial_count + search.confirmations)
        state.issue([NewTrial(n, answer, "confirmation", "the answer") for n in numbers])


def choose_again(state: SearchState, study: Study) -> None:
    """Replace the first trial, if it is still queued, with the one that a new study asks for."""
    search = state.search
    search.awaits_step = False
    if trial := study.ask():
        chosen = {key: vars(trial)[key] for key in ("candidate", "reason", "probability")}
        searches.replace_first_trial(
            state.connection, search.id, **chosen, shared_last_id=search.shared_last_id
        )
        # A worker may have passed over the trial while it was locked.
        state.notify_workers()


def cancel(state: SearchState, reason: str = "Cancelled on request.") -> None:
    """Stop issuing rollouts. One that has ended keeps its result, less any confirmations due."""
    if state.search.is_open:
        state.end("cancelled", reason)
    else:
        searches.withdraw_confirmations(state.connection, state.search.id)


def cancel_all(connection: Connection, reason: str, **where: int) -> None:
    """Cancel what may yet run a rollout, by task_id, context_id or id. Hold their tasks' locks."""
    for search_id in searches.unfinished(connection, **where):
        with SearchState(connection, search_id) as state:
            cancel(state, reason)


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
