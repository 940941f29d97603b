"""Start a search: fit its study and choose its first trials, and only then take the lock."""

from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from evis import limits
from evis.models.searches import Search, SearchRequest
from evis_search import Plan, SearchError, Study
from evis_search.qualification import default_budget, least_budget, rule_of
from evis_service import catalog, refusals
from evis_service.searches import lifecycle, links, views
from evis_service.searches.history_cache import last_id
from evis_service.searches.model_cache import Basis, Model, ModelCache, plan_of
from evis_service.searches.state import SearchState, first_trial_seed
from evis_service.sites import candidates
from evis_storage import answers, searches
from evis_storage.contexts import ContextRow
from evis_storage.database import Database
from evis_storage.tasks import TaskRow


class Prepared(NamedTuple):
    request: SearchRequest
    model: Model
    first_step: Study
    rollouts_here: int
    columns: dict[str, Any]


@refusals.again_if_outdated
def start(database: Database, models: ModelCache, request: SearchRequest) -> Search:
    if request.key is not None:
        with database.snapshot() as connection:
            if repeated := _with_same_key(connection, request):
                return repeated
    prepared = prepare(database, models, request)
    with database.write() as connection:
        catalog.locked_task(connection, request.task)
        if repeated := _with_same_key(connection, request):
            return repeated
        search = begin(connection, prepared)
    models.keep(search.id, prepared.model)
    return search


def prepare(database: Database, models: ModelCache, request: SearchRequest) -> Prepared:
    with database.read() as connection:
        task, target = catalog.find_in_use(connection, request.task, request.context)
        columns = _as_asked(connection, request)
        columns["changed_after"] = _changed_after(connection, task, target)
        columns["companions"] = searches.count_open_of_task(connection, task.id)
        sources = links.usable(connection, task, task.learns_from or ())
        columns["linked"] = [
            {"task": source.name, "changed_after": _changed_after(connection, source, target)}
            for source in sources
        ] or None
        epoch = links.epoch(connection, task.history_epoch, columns["linked"])
    task = task._replace(pool_id=candidates.pool_id(database, task, target.id))
    stored = models.history.current(task)
    for link, source in zip(columns["linked"] or (), sources, strict=True):
        link["last_id"] = last_id(models.history.current(source))
    columns |= {"history_last_id": last_id(stored), "shared_last_id": 0}
    past, linked = models.histories(task, target, columns)
    features = models.features(target, past, *linked.values())
    study = models.fit(request.method, task, target.id, past, linked, features)
    for link in columns["linked"] or ():
        link["rollouts"] = len(linked.get(link["task"], {}).get("id", ()))
    columns |= {
        "task_id": task.id,
        "pool_id": task.pool_id,
        "history_size": sum(len(each["id"]) for each in (past, *linked.values())),
        "features": features if target.features else None,
        "key": request.key,
        "linked": links.weighed(columns["linked"], study),
    }
    model = Model(study, Basis(epoch, 0, bool(target.features)), columns)
    rollouts_here = int(np.count_nonzero(stored["context"] == target.id))
    return Prepared(request, model, model.step(plan_of(columns), ()), rollouts_here, columns)


def begin(connection: Connection, prepared: Prepared) -> Search:
    """Store the search and issue its first trials. The caller holds the task's lock."""
    request, model, first_step, rollouts_here, columns = prepared
    task, target = catalog.find_in_use(connection, request.task, request.context)
    pool_id = candidates.pool_id_now(connection, task, target.id)
    epoch = links.epoch(connection, task.history_epoch, columns["linked"])
    now = pool_id, epoch, target.id, _changed_after(connection, task, target)
    then = (
        columns["pool_id"],
        model.basis.history_epoch,
        columns["context_id"],
        columns["changed_after"],
    )
    if now != then or len(task.stages) != model.study.stages:
        raise refusals.Outdated
    seed = first_trial_seed(
        connection, task.id, target.id, request.seed, target.name, rollouts_here
    )
    with SearchState.create(connection, first_trial_seed=seed, **columns) as state:
        lifecycle.advance(state, first_step)
    return Search.model_validate(views.details(connection, state.search))


def _as_asked(connection: Connection, request: SearchRequest) -> dict[str, Any]:
    """The columns of a search that its request alone decides."""
    fields = {"method", "seed", "parallelism", "confirmations", "max_infeasible", "qualification"}
    columns = request.model_dump(include=fields)
    try:
        rule = rule_of(columns["qualification"])
        if (least := least_budget(rule)) > limits.BUDGET:
            raise SearchError(
                f"It takes at least {least:,} queries to pass {rule}, and a search may spend "
                f"at most {limits.BUDGET:,}. Ask for less."
            )
        budget = request.budget or min(default_budget(rule), limits.BUDGET)
        Plan(request.method, budget, rule)
    except SearchError as error:
        raise refusals.invalid(str(error)) from None
    allowed = None
    if request.history is not None:
        allowed = sorted(catalog.context_ids(connection, request.history).values())
    context_id = catalog.find_context(connection, request.context).id
    return columns | {"budget": budget, "context_id": context_id, "history_context_ids": allowed}


def _changed_after(connection: Connection, task: TaskRow, target: ContextRow) -> int:
    return max(target.changed_after, answers.changed_after(connection, task.id, target.id))


def _with_same_key(connection: Connection, request: SearchRequest) -> Search | None:
    if request.key is None:
        return None
    task_id = catalog.find_task(connection, request.task).id
    if (earlier := searches.with_key(connection, task_id, request.key)) is None:
        return None
    if not _as_asked(connection, request).items() <= vars(earlier).items():
        raise refusals.conflict(
            f"The key {request.key!r} started search {earlier.id}, which had another context or "
            "other options. Use a new key for a new search."
        )
    return Search.model_validate(views.details(connection, earlier))
