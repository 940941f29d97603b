"""Record history: run a space-filling set of poses in one context."""

from evis.models.searches import Collection, CollectionRequest
from evis_service import catalog, pools, refusals
from evis_service.pools import Pool
from evis_service.searches import views
from evis_service.searches.state import NewTrial, SearchState, first_trial_seed
from evis_service.sites import candidates
from evis_service.sites.obstacles import Obstacles
from evis_storage import rollouts, searches, sites
from evis_storage.database import Database

# Trials in the queue at once. Adding tens of thousands would hold the lock for seconds.
_QUEUED = 4000


@refusals.again_if_outdated
def start(database: Database, request: CollectionRequest) -> Collection:
    with database.read() as connection:
        task, context = catalog.find_in_use(connection, request.task, request.context)
        earlier_here = rollouts.count_in_context(connection, task.id, context.id)
        site = sites.pools_of(connection, task.id, context.id)
        obstacles = candidates.obstacles_in(connection, task, context.id)
    pool = _poses(pools.get(database.engine, task.pool_id), obstacles, request.poses)
    with database.write() as connection:
        catalog.locked_task(connection, request.task)
        now, _ = catalog.find_in_use(connection, request.task, request.context)
        if (now.pool_id, sites.pools_of(connection, task.id, context.id)) != (task.pool_id, site):
            raise refusals.Outdated
        ingredients = "collect", request.seed, context.name, earlier_here
        with SearchState.create(
            connection,
            **request.model_dump(include={"seed", "repeats", "extra_repeats"}),
            task_id=task.id,
            context_id=context.id,
            pool_id=pools.store(connection, pool),
            method=searches.COLLECT,
            budget=len(pool.candidates),
            first_trial_seed=first_trial_seed(connection, task.id, context.id, *ingredients),
        ) as state:
            planned = len(pool.candidates) * request.repeats
            state.queue([_first_round(n, request.repeats) for n in range(min(planned, _QUEUED))])
            state.search.trial_count = planned
        return Collection.model_validate(views.details(connection, state.search))


def _poses(whole: Pool, obstacles: Obstacles | None, count: int) -> Pool:
    free = candidates.free_pool(whole, obstacles, count)
    if not len(free.candidates):
        raise refusals.conflict("The site blocks every start. Check it, or widen the search space.")
    return Pool(whole.dimensions, free.farthest_first(count), whole.generated)


def _first_round(number: int, repeats: int) -> NewTrial:
    return NewTrial(number, number // repeats, "history", "space-filling")


def advance(state: SearchState, number: int) -> None:
    """After trial ``number``: repeat its pose if that has earned it, and end when all are in."""
    search = state.search
    first_round = search.budget * search.repeats
    # One from before schema 0003 has all its trials in the queue.
    following = number + _QUEUED
    if following < first_round and not searches.outcomes_between(
        state.connection, search.id, following, 1
    ):
        state.queue([_first_round(following, search.repeats)])
    if search.extra_repeats and number < first_round:
        pose = number // search.repeats
        outcomes = searches.outcomes_between(
            state.connection, search.id, pose * search.repeats, search.repeats
        )
        if len(outcomes) == search.repeats and None not in outcomes and "success" in outcomes:
            # Numbered by pose, so that seeds do not depend on which worker finished first.
            first = first_round + pose * search.extra_repeats
            numbers = range(first, first + search.extra_repeats)
            state.issue([NewTrial(n, pose, "history", "it succeeded") for n in numbers])
    if search.history_rollouts == search.trial_count:
        state.end("finished")
