"""Make the next version of a task, for a retrained policy."""

from sqlalchemy import Connection

from evis import limits
from evis.models.tasks import NextVersion
from evis_service import catalog, pools, refusals
from evis_service.changes import definitions
from evis_storage import sites, tasks
from evis_storage.tasks import TaskRow


def make_next(connection: Connection, name: str, version: NextVersion) -> TaskRow:
    """Asking again changes nothing, and a task that its user defined keeps its definition."""
    old = catalog.find_task(connection, name)
    if version.policy == old.policy:
        raise refusals.invalid(f"Task {name!r} is already for the policy {old.policy!r}.")
    if (new := tasks.named(connection, version.name)) is None:
        lineage = [name, *(old.learns_from or ())][: limits.LINKED_TASKS]
        changes = {"policy": version.policy, "learns_from": lineage}
        spec = catalog.show_task(connection.engine, old).model_copy(update=changes)
        pool = pools.get(connection.engine, old.pool_id)
        new = definitions.put_task(connection, version.name, spec, pool)
    elif new.policy != version.policy or name not in (new.learns_from or ()):
        raise refusals.conflict(
            f"There is a task {new.name!r} already. To be the next version it needs the policy "
            f"{version.policy!r}, and {name!r} in its learns_from. Or choose another name."
        )
    tasks.lock(connection, new.id)
    # A task in use could have answers or searches that the sites would block.
    if not tasks.in_use(connection, "task_id", new.id):
        sites.copy_all(connection, old.id, new.id)
    return new
