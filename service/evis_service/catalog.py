"""Find tasks and contexts by name, and show them."""

from collections.abc import Collection

from sqlalchemy import Connection, Engine

from evis.models.tasks import Context, Dimension, Task
from evis_service import pools, refusals
from evis_storage import contexts, tasks
from evis_storage.contexts import ContextRow
from evis_storage.tasks import TaskRow


def _unknown(kind: str, name: str) -> Exception:
    return refusals.unknown(
        kind,
        name,
        f"Check the name, or create it with `evis {kind} add` or PUT /v1/{kind}s/{{name}}.",
    )


def find_task(connection: Connection, name: str) -> TaskRow:
    if (task := tasks.named(connection, name)) is None:
        raise _unknown("task", name)
    return task


def locked_task(connection: Connection, name: str) -> TaskRow:
    """The task as it is under its lock, which every change to its history needs."""
    tasks.lock_named(connection, name)
    return find_task(connection, name)


def find_context(connection: Connection, name: str) -> ContextRow:
    if (context := contexts.named(connection, [name]).get(name)) is None:
        raise _unknown("context", name)
    return context


def find_in_use(connection: Connection, task: str, context: str) -> tuple[TaskRow, ContextRow]:
    """The task and the context, for work that is refused once either is retired."""
    found = find_task(connection, task), find_context(connection, context)
    for kind, row in (("task", found[0]), ("context", found[1])):
        if row.retired_at:
            raise refusals.conflict(
                f"The {kind} {row.name!r} is retired. `evis {kind} restore` brings it back."
            )
    return found


def context_ids(connection: Connection, names: Collection[str]) -> dict[str, int]:
    found = contexts.named(connection, set(names))
    for name in names:
        if name not in found:
            raise _unknown("context", name)
    return {name: context.id for name, context in found.items()}


def filters(
    connection: Connection, task: str | None, context: str | None = None
) -> dict[str, int | None]:
    """The ids for a list's optional filters."""
    return {
        "task_id": None if task is None else find_task(connection, task).id,
        "context_id": None if context is None else find_context(connection, context).id,
    }


def space_of(task: TaskRow) -> list[Dimension]:
    return [Dimension(**axis) for axis in task.space]


def show_task(engine: Engine, task: TaskRow) -> Task:
    pool = pools.get(engine, task.pool_id)
    return Task.model_construct(
        name=task.name,
        policy=task.policy,
        stages=task.stages,
        space=pool.dimensions,
        candidates=None if pool.generated else pool.configurations(),
        setup=task.setup,
        learns_from=task.learns_from,
    )


def show_context(context: ContextRow) -> Context:
    return Context(name=context.name, attributes=context.attributes, features=context.features)
