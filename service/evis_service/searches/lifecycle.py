"""Start a search, and take it one step further after each result."""

from typing import Any

import numpy as np

import evis_search
from evis import limits
from evis.models.searches import Search, SearchRequest
from evis_search import Accepted, Outcome, Plan, Prior, SearchError, Trial
from evis_search.qualification import Rule, default_budget
from evis_service import catalog, clock, refusals
from evis_service.api.service import Service
from evis_service.pools import Pool
from evis_service.searches import views
from evis_service.searches.state import NewTrial, Progress, first_trial_seed
from evis_storage import rows, schema, searches

_OUTCOMES = {None: None} | {outcome.name.lower(): outcome for outcome in Outcome}


def _rule(qualification: dict[str, Any] | None) -> Rule | None:
    if qualification is None:
        return None
    return (evis_search.MofN if "m" in qualification else evis_search.Certificate)(**qualification)


def start(service: Service, request: SearchRequest) -> Search:
    qualification = request.model_dump()["qualification"]
    try:
        rule = _rule(qualification)
        budget = request.budget or min(default_budget(rule), limits.BUDGET)
        Plan(request.method, budget, rule, request.parallelism, request.seed)
    except SearchError as error:
        raise refusals.invalid(str(error)) from None
    with service.database.read() as connection:
        task = catalog.find_task(connection, request.task)
        target = catalog.find_context(connection, request.context)
        allowed = None
        if request.history is not None:
            allowed = sorted(catalog.context_ids(connection, request.history).values())

    # Fitting is the slow part, so it happens before any lock is taken.
    pool = service.pools.get(task.pool_id)
    stored = service.priors.stored_rollouts(task, pool)
    past = stored.within(stored.last_id, allowed)
    prior = service.priors.fit(request.method, task, target, pool, past)
    # A trial that repeated the seed of a rollout in its history would not be fresh evidence.
    earlier_here = int(np.count_nonzero(past.context_ids == target.id))

    with service.database.write() as connection:
        if catalog.locked_task(connection, request.task).pool_id != task.pool_id:
            raise refusals.conflict(f"Task {task.name!r} changed meanwhile. Ask again.")
        now = clock.now()
        search_id = rows.add(
            connection,
            schema.searches,
            **request.model_dump(include={"method", "seed", "parallelism", "confirmations"}),
            task_id=task.id,
            context_id=target.id,
            pool_id=task.pool_id,
            budget=budget,
            qualification=qualification,
            first_trial_seed=first_trial_seed(request.seed, target.name, earlier_here),
            history_context_ids=allowed,
            history_last_id=stored.last_id,
            history_size=len(past.points),
            status="running",
            created_at=now,
        )
        progress = Progress(connection, search_id, now)
        advance(progress, pool, prior)
        progress.save()
        search = views.search(connection, service.pools, search_id)
    service.priors.keep(search_id, prior)
    return search


def advance(progress: Progress, pool: Pool, prior: Prior) -> None:
    """Issue the trials that the method asks for next, or end the search with its verdict."""
    search = progress.search
    trials = [
        Trial(candidate, purpose, _OUTCOMES[outcome], -1 if completed is None else completed)
        for candidate, purpose, outcome, completed in searches.outcomes(
            progress.connection, search.id
        )
    ]
    rule = _rule(search.qualification)
    plan = Plan(search.method, search.budget, rule, search.parallelism, search.seed)
    step = evis_search.next_step(prior, plan, trials)
    verdict = step.verdict
    if verdict is None:
        numbered = enumerate(step.issue, len(trials))
        progress.issue(
            [NewTrial(n, p.candidate, p.purpose, p.reason, p.probability) for n, p in numbered]
        )
    elif isinstance(verdict, Accepted):
        evidence = {key: value for key, value in vars(verdict).items() if key != "candidate"}
        progress.end("accepted", answer=pool.configuration(verdict.candidate), evidence=evidence)
        numbers = range(len(trials), len(trials) + search.confirmations)
        progress.issue(
            [NewTrial(n, verdict.candidate, "confirmation", "the answer") for n in numbers]
        )
    else:
        guess = None if verdict.best_guess is None else pool.configuration(verdict.best_guess)
        progress.end("abstained", reason=verdict.reason, best_guess=guess)
