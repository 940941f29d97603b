"""The pool that a search in a context chooses from: its task's, less what its site blocks."""

from sqlalchemy import Connection

from evis_service import catalog, pools, refusals
from evis_service.pools import Pool
from evis_service.sites.obstacles import Obstacles
from evis_storage import rows, schema, sites
from evis_storage.database import Database
from evis_storage.tasks import TaskRow


def obstacles_in(connection: Connection, task: TaskRow, context_id: int) -> Obstacles | None:
    site = sites.get(connection, task.id, context_id)
    return site and Obstacles.stored(catalog.space_of(task), site)


def free_pool(whole: Pool, obstacles: Obstacles | None, count: int | None = None) -> Pool:
    """Sobol points are drawn until as many are free as the task has, or ``count``."""
    given = count if whole.generated else whole.candidates
    return Pool(whole.dimensions, given, whole.generated, obstacles.is_free if obstacles else None)


def store(connection: Connection, pool: Pool, *alike: int) -> int:
    """The id of a pool with these candidates, which is one of those given if that will do."""
    for pool_id in alike:
        if pool.is_like(pools.get(connection.engine, pool_id)):
            return pool_id
    return pools.store(connection, pool)


def pool_id_now(connection: Connection, task: TaskRow, context_id: int) -> int | None:
    """None if the task's range or candidates have changed since the site's were worked out."""
    if (site := sites.pools_of(connection, task.id, context_id)) is None:
        return task.pool_id
    return site.pool_id if site.task_pool_id == task.pool_id else None


def pool_id(database: Database, task: TaskRow, context_id: int) -> int:
    """As `pool_id_now`, but works them out again if need be, before it takes the lock."""
    with database.snapshot() as connection:
        if (known := pool_id_now(connection, task, context_id)) is not None:
            return known
        site = sites.get(connection, task.id, context_id)
    assert site is not None
    whole = pools.get(database.engine, task.pool_id)
    pool = free_pool(whole, Obstacles.stored(whole.dimensions, site))
    with database.write() as connection:
        is_same_task = catalog.locked_task(connection, task.name).pool_id == task.pool_id
        now = sites.pools_of(connection, task.id, context_id)
        if not (is_same_task and now and now.id == site.id):
            raise refusals.Outdated
        stored = store(connection, pool, task.pool_id, now.pool_id)
        rows.change(connection, schema.sites, site.id, pool_id=stored, task_pool_id=task.pool_id)
    return stored
