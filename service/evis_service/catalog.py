"""Define tasks and contexts, and refuse a change that would falsify their rollouts."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, Engine

from evis.models.tasks import Context, ContextSpec, Dimension, Task, TaskSpec
from evis_service import pools, refusals
from evis_service.pools import Pool
from evis_storage import contexts, rows, schema, tasks
from evis_storage.contexts import ContextRow
from evis_storage.tasks import TaskRow


def _unknown(kind: str, name: str) -> Exception:
    return refusals.unknown(
        kind, name, f"Check the name, or create it with PUT /v1/{kind}s/{{name}}."
    )


def find_task(connection: Connection, name: str) -> TaskRow:
    if (task := tasks.named(connection, name)) is None:
        raise _unknown("task", name)
    return task


def locked_task(connection: Connection, name: str) -> TaskRow:
    """The task as it is under its lock, which every change to its history needs."""
    tasks.lock(connection, find_task(connection, name).id)
    return find_task(connection, name)


def find_context(connection: Connection, name: str) -> ContextRow:
    if (context := contexts.named(connection, [name]).get(name)) is None:
        raise _unknown("context", name)
    return context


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
    )


def show_context(context: ContextRow) -> Context:
    return Context(name=context.name, attributes=context.attributes, features=context.features)


def put_task(connection: Connection, name: str, spec: TaskSpec) -> TaskRow:
    values = {"policy": spec.policy, "stages": spec.stages, "setup": spec.setup}
    if tasks.named(connection, name) is None:
        pool_id = _store_pool(connection, spec, spec.space)
        if tasks.create(connection, name=name, pool_id=pool_id, **values):
            return find_task(connection, name)
    task = locked_task(connection, name)
    space = spec.space
    if tasks.in_use(connection, "task_id", task.id):
        _check_same_task(task, spec)
        # Stored coordinates are in the old order.
        axes = {axis.name: axis for axis in spec.space}
        space = [axes[axis.name] for axis in space_of(task)]
        values["setup"] = spec.setup or task.setup
    pool_id = _store_pool(connection, spec, space)
    rows.change(connection, schema.tasks, task.id, pool_id=pool_id, **values)
    return find_task(connection, name)


def put_context(connection: Connection, name: str, spec: ContextSpec) -> ContextRow:
    """Create or update a context. A field that is left out keeps its value."""
    contexts.ensure(connection, [name])
    context = contexts.locked(connection, name)
    values = spec.model_dump(exclude_unset=True, include={"attributes", "features"})
    if "attributes" in values:
        assets = spec.attributes.get("assets")
        values["assets"] = assets if isinstance(assets, str) and assets.isprintable() else None
        if tasks.in_use(connection, "context_id", context.id):
            changed = _changed_keys(context.attributes, spec.attributes)
            if context.assets and values["assets"] not in {None, context.assets}:
                changed.append("assets")
            if changed:
                raise refusals.conflict(
                    f"Context {name!r} has rollouts or a running search, so its attribute "
                    f"{changed[0]!r} cannot change. That is a new context: give it a new name."
                )
            values["assets"] = context.assets or values["assets"]
    if values:
        rows.change(connection, schema.contexts, context.id, **values)
    return find_context(connection, name)


def _store_pool(connection: Connection, spec: TaskSpec, space: list[Dimension]) -> int:
    return pools.store(connection, Pool(space, spec.candidates, spec.candidates is None))


def _changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Keys may be added: imported history comes without what a worker needs."""
    return [key for key, value in old.items() if key not in new or new[key] != value]


def _check_same_task(task: TaskRow, spec: TaskSpec) -> None:
    old_units = {axis.name: axis.unit for axis in space_of(task)}
    new_units = {axis.name: axis.unit for axis in spec.space}
    comparisons: list[tuple[str, object, object]] = [
        ("policy", task.policy, spec.policy),
        ("stages", task.stages, spec.stages),
        ("dimensions and units", old_units, new_units),
    ]
    if spec.setup:
        comparisons += [
            (f"setup {key!r}", task.setup[key], spec.setup.get(key))
            for key in _changed_keys(task.setup, spec.setup)
        ]
    for what, old, new in comparisons:
        if old != new:
            raise refusals.conflict(
                f"Task {task.name!r} has rollouts or a running search, so its {what} cannot "
                f"change from {old!r} to {new!r}. That is a new task: give it a new name."
            )
