"""Define tasks and contexts, and refuse a change that would falsify their rollouts."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from evis.models.answers import ContextChange
from evis.models.tasks import ContextSpec, Dimension, TaskSpec
from evis_service import catalog, pools, refusals
from evis_service.answers import rules, transitions
from evis_service.changes import withdrawals
from evis_service.pools import Pool
from evis_service.searches import links
from evis_storage import answers, contexts, rollouts, rows, schema, searches, sites, tasks
from evis_storage.contexts import ContextRow
from evis_storage.tasks import TaskRow


def put_task(connection: Connection, name: str, spec: TaskSpec, pool: Pool) -> TaskRow:
    """``pool`` is the spec's, which can take too long to build under the lock."""
    values: dict[str, Any] = {"policy": spec.policy, "stages": spec.stages, "setup": spec.setup}
    values["learns_from"] = links.checked(connection, name, spec)
    if tasks.named(connection, name) is None:
        pool_id = pools.store(connection, pool)
        if tasks.create(connection, name=name, pool_id=pool_id, **values):
            return catalog.find_task(connection, name)
    task = catalog.locked_task(connection, name)
    if tasks.in_use(connection, "task_id", task.id):
        _check_same_task(task, spec)
        # Stored coordinates are in the old order.
        axes = {axis.name: axis for axis in spec.space}
        if (space := [axes[axis.name] for axis in catalog.space_of(task)]) != spec.space:
            pool = pool_of(spec, space)
        values["setup"] = spec.setup or task.setup
        added = [key for key in spec.setup if key not in task.setup]
        if added and rollouts.any_by_workers(connection, task_id=task.id):
            reason = f"The task's setup gained {added[0]!r}, which can change how it runs."
            withdrawals.stop_all(connection, "changed", reason, task_id=task.id)
    rows.change(connection, schema.tasks, task.id, **values)
    _change_pool(connection, task, pool)
    return catalog.find_task(connection, name)


def put_context(connection: Connection, name: str, spec: ContextSpec) -> ContextRow:
    """Create or update a context. A field that is left out keeps its value."""
    contexts.add_missing(connection, [{"name": name, "attributes": {}, "features": {}}])
    given, context = spec.model_fields_set, catalog.find_context(connection, name)
    if "attributes" in given and spec.attributes != context.attributes:
        _extend_attributes(
            connection, withdrawals.locked_context(connection, name), spec.attributes
        )
    if "features" in given:
        rows.change(connection, schema.contexts, context.id, features=spec.features)
    return catalog.find_context(connection, name)


def change_context(connection: Connection, name: str, change: ContextChange) -> ContextRow:
    """Note that a context is not what it was, which also frees its attributes to change."""
    context = withdrawals.locked_context(connection, name)
    reason = withdrawals.with_note("The context has changed", change.reason)
    withdrawals.mark_changed(connection, context, reason)
    if change.attributes is not None:
        _store_attributes(
            connection, context, change.attributes, assets_label(change.attributes.get("assets"))
        )
    return catalog.find_context(connection, name)


def _extend_attributes(
    connection: Connection, context: ContextRow, attributes: dict[str, Any]
) -> None:
    assets = assets_label(attributes.get("assets"))
    if tasks.in_use(connection, "context_id", context.id):
        changed = _changed_keys(context.attributes, attributes)
        if context.assets and assets not in {None, context.assets}:
            changed.append("assets")
        if changed:
            raise refusals.conflict(
                f"Context {context.name!r} has rollouts, or a search or rollout under way, so its "
                f"attribute {changed[0]!r} cannot change. That is a new context: give it a new "
                "name. If the place itself is different now, say so with `evis context changed`."
            )
        assets = context.assets or assets
        added = [key for key in attributes if key not in context.attributes and key != "assets"]
        # Imported history comes without attributes, and the first ones only describe it.
        was_built = context.attributes or rollouts.any_by_workers(connection, context_id=context.id)
        if added and was_built and rollouts.last_id(connection, context_id=context.id):
            reason = f"The context gained the attribute {added[0]!r}, which can change its scene."
            withdrawals.mark_changed(connection, context, reason)
    _store_attributes(connection, context, attributes, assets)


def _store_attributes(
    connection: Connection, context: ContextRow, attributes: dict[str, Any], assets: str | None
) -> None:
    rows.change(connection, schema.contexts, context.id, attributes=attributes, assets=assets)


def assets_label(assets: object) -> str | None:
    return assets if isinstance(assets, str) and assets.isprintable() else None


def pool_of(spec: TaskSpec, space: list[Dimension]) -> Pool:
    return Pool(space, spec.candidates, spec.candidates is None)


def _change_pool(connection: Connection, task: TaskRow, new: Pool) -> None:
    """The same pool again is no change, so a start-up script may store its task each time."""
    old = pools.get(connection.engine, task.pool_id)
    if new.is_like(old):
        return
    units = [{axis.name: axis.unit for axis in pool.dimensions} for pool in (old, new)]
    if units[0] != units[1] and sites.any_of_task(connection, task.id):
        raise refusals.conflict(
            f"Task {task.name!r} has a site, which would be misread if its dimensions or units "
            "changed. Remove its sites with `evis site remove`, and set them again afterwards."
        )
    rows.change(connection, schema.tasks, task.id, pool_id=pools.store(connection, new))
    searches.release_holds(connection, task_id=task.id)
    for answer in answers.all_newest(connection, task_id=task.id):
        if why := rules.why_outside(answer.configuration, new):
            transitions.withdraw(connection, answer, "outside", why)


def _changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key, value in old.items() if key not in new or new[key] != value]


def _check_same_task(task: TaskRow, spec: TaskSpec) -> None:
    old_units = {axis.name: axis.unit for axis in catalog.space_of(task)}
    new_units = {axis.name: axis.unit for axis in spec.space}
    # Naming the unit of a dimension that had none only says what its numbers always meant.
    old_units = {name: unit or new_units.get(name, "") for name, unit in old_units.items()}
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
                f"Task {task.name!r} has rollouts, or a search or rollout under way, so its "
                f"{what} cannot change from {old!r} to {new!r}. That is a new task: give it a "
                "new name."
            )
