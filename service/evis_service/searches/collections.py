"""Record history: run a space-filling set of poses in one context."""

import numpy as np

from evis.models.searches import Collection, CollectionRequest
from evis_service import catalog, clock
from evis_service.api.service import Service
from evis_service.pools import Pool
from evis_service.searches import views
from evis_service.searches.state import NewTrial, Progress, first_trial_seed
from evis_storage import rollouts, rows, schema, searches


def _spread_out(pool: Pool, count: int) -> Pool:
    """Sobol points, or of a task's own candidates each the farthest from those before it."""
    if pool.generated:
        return Pool.sobol(pool.space, count)
    points = pool.unit_candidates
    chosen = [int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmin())]
    gaps = np.full(len(points), np.inf)
    while len(chosen) < count < len(points):
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(gaps.argmax()))
    kept = [pool.candidates[index] for index in chosen] if count < len(points) else pool.candidates
    return Pool.listed(pool.space, kept)


def start(service: Service, request: CollectionRequest) -> Collection:
    with service.database.write() as connection:
        task = catalog.locked_task(connection, request.task)
        context = catalog.find_context(connection, request.context)
        pool = _spread_out(service.pools.get(task.pool_id), request.poses)
        earlier_here = rollouts.count_in_context(connection, task.id, context.id)
        now = clock.now()
        collection_id = rows.add(
            connection,
            schema.searches,
            **request.model_dump(include={"seed", "repeats", "extra_repeats"}),
            task_id=task.id,
            context_id=context.id,
            pool_id=pool.store(connection),
            method=searches.COLLECT,
            budget=len(pool.candidates),
            first_trial_seed=first_trial_seed("collect", request.seed, context.name, earlier_here),
            status="running",
            created_at=now,
        )
        progress = Progress(connection, collection_id, now)
        progress.issue(
            [
                NewTrial(number, number // request.repeats, "history", "space-filling")
                for number in range(len(pool.candidates) * request.repeats)
            ]
        )
        progress.save()
        return views.collection(connection, collection_id)


def advance(progress: Progress, number: int) -> None:
    """After trial ``number``: repeat its pose if that has earned it, and end when all are in."""
    search = progress.search
    first_round = search.budget * search.repeats
    if search.extra_repeats and number < first_round:
        pose = number // search.repeats
        outcomes = searches.outcomes_between(
            progress.connection, search.id, pose * search.repeats, search.repeats
        )
        if None not in outcomes and "success" in outcomes:
            # Numbered by pose, so that seeds do not depend on which worker finished first.
            first = first_round + pose * search.extra_repeats
            numbers = range(first, first + search.extra_repeats)
            progress.issue([NewTrial(n, pose, "history", "it succeeded") for n in numbers])
    if progress["history_rollouts"] == progress["trial_count"]:
        progress.end("finished")
