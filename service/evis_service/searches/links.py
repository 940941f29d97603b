"""The tasks that a task learns from, and their rollouts as that task's searches take them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection

from evis.models.tasks import Dimension, TaskSpec
from evis_search import Study
from evis_service import catalog, refusals
from evis_service.searches.history_cache import Columns
from evis_storage import tasks
from evis_storage.tasks import TaskRow


def checked(connection: Connection, name: str, spec: TaskSpec) -> list[str] | None:
    """The `learns_from` to store for a task, which is the one that it has if none is given."""
    names = spec.learns_from
    if names is None:
        names = stored.learns_from if (stored := tasks.named(connection, name)) else None
    for other in names or ():
        if other == name:
            raise refusals.invalid(f"Task {name!r} has itself in learns_from. Leave it out.")
        if (task := tasks.named(connection, other)) is None:
            raise refusals.invalid(f"learns_from names {other!r}, and there is no such task.")
        if not _are_alike(spec.space, theirs := catalog.space_of(task)):
            raise refusals.invalid(
                f"Task {name!r} cannot learn from {other!r}: its dimensions are "
                f"{_listed(spec.space)}, and that task's are {_listed(theirs)}."
            )
    return names or None


def _listed(space: Sequence[Dimension]) -> str:
    return ", ".join(f"{axis.name} ({axis.unit})" if axis.unit else axis.name for axis in space)


def _are_alike(ours: Sequence[Dimension], theirs: Sequence[Dimension]) -> bool:
    """Their order and ranges may differ, and a unit that is not named is taken to be the same."""
    units = {axis.name: axis.unit for axis in theirs}
    return len(ours) == len(theirs) and all(
        axis.name in units and len({axis.unit, units[axis.name]} - {""}) < 2 for axis in ours
    )


def usable(connection: Connection, task: TaskRow, names: Sequence[str]) -> list[TaskRow]:
    """A task with no rollouts may have changed its dimensions since it was named."""
    found = filter(None, (tasks.named(connection, name) for name in names))
    return [each for each in found if _are_alike(catalog.space_of(task), catalog.space_of(each))]


def epoch(connection: Connection, own_epoch: int, linked: list[dict[str, Any]] | None) -> int:
    """It grows whenever rollouts leave the history of a search's task, or of one that is linked."""
    others = (tasks.named(connection, link["task"]) for link in linked or ())
    return own_epoch + sum(other.history_epoch for other in others if other)


def weighed(linked: list[dict[str, Any]] | None, study: Study) -> list[dict[str, Any]] | None:
    """A search's links, with the weights that this study gives them."""
    return linked and [
        link | {"weight": round(study.weights.get(link["task"], 0.0), 3)} for link in linked
    ]


def translated(history: Columns, source: TaskRow, task: TaskRow) -> Columns:
    """With the task's order of dimensions, and no stage that is not the task's."""
    names = [axis["name"] for axis in source.space]
    order = [names.index(axis["name"]) for axis in task.space]
    history = history | {
        "configuration": history["configuration"].reshape(-1, len(names))[:, order]
    }
    if source.stages != task.stages:
        history["stages_completed"] = np.full(len(history["id"]), -1)
    return history
