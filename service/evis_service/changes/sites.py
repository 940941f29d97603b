"""Store and remove a site, and stop whatever would send a robot to a start that it blocks."""

from sqlalchemy import Connection

from evis.models.sites import Layout, Site, SiteSpec
from evis_service import catalog, pools, refusals
from evis_service.answers import rules, transitions
from evis_service.searches import lifecycle
from evis_service.sites import candidates
from evis_service.sites.obstacles import Obstacles, layout_of
from evis_service.sites.occupancy import Grid
from evis_storage import answers, rows, schema, searches, sites
from evis_storage.database import Database
from evis_storage.tasks import TaskRow

_CANCELLED = "A new site blocks some of its starts. Start again: its rollouts will be learned from."


@refusals.again_if_outdated
def put(database: Database, name: str, context: str, spec: SiteSpec) -> Site:
    """The same site again is no change, so a start-up script may store it each time."""
    with database.read() as connection:
        task, _ = catalog.find_in_use(connection, name, context)
    whole = pools.get(database.engine, task.pool_id)
    grid = Grid.read(spec.map) if spec.map else None
    try:
        obstacles = Obstacles(whole.dimensions, spec, grid)
    except ValueError as error:
        raise refusals.invalid(f"{error}. Nothing was stored.") from None
    pool = candidates.free_pool(whole, obstacles)
    layout = spec.model_dump(include=set(Layout.model_fields))
    columns = {"fixture": layout.pop("fixture"), "layout": layout, "task_pool_id": task.pool_id}
    if grid:
        columns |= {"map": grid.outline.model_dump(), "cells": grid.pack()}
    with database.write() as connection:
        if catalog.locked_task(connection, name).pool_id != task.pool_id:
            raise refusals.Outdated
        here = {"task_id": task.id, "context_id": catalog.find_context(connection, context).id}
        before = candidates.pool_id_now(connection, task, here["context_id"])
        pool_id = candidates.store(connection, pool, before or task.pool_id, task.pool_id)
        sites.remove(connection, **here)
        rows.add(connection, schema.sites, **here, **columns, pool_id=pool_id)
        if pool_id != before:
            searches.release_holds(connection, **here)
        _stop_blocked(connection, obstacles, here)
    outline = grid.outline if grid else None
    shown = {"task": name, "context": context, "map": outline, "candidates": len(pool.candidates)}
    return Site.model_validate(dict(spec) | shown)


def _stop_blocked(connection: Connection, obstacles: Obstacles, here: dict[str, int]) -> None:
    for search_id in searches.unfinished(connection, **here):
        search = searches.get(connection, search_id)
        assert search is not None
        if search.answer:
            is_blocked = obstacles.blocks(search.answer)
        else:
            starts = pools.get(connection.engine, search.pool_id).candidates
            is_blocked = not obstacles.is_free(starts).all()
        if is_blocked:
            lifecycle.cancel_all(connection, _CANCELLED, id=search_id)
    answer = answers.newest(connection, **here)
    if answer and obstacles.blocks(answer.configuration):
        transitions.withdraw(connection, answer, "outside", rules.BLOCKED)


@refusals.again_if_outdated
def show(database: Database, name: str, context: str) -> Site:
    with database.read() as connection:
        task, context_id = _find(connection, name, context)
        if (site := sites.get(connection, task.id, context_id)) is None:
            raise _none(name, context)
    pool = pools.get(database.engine, candidates.pool_id(database, task, context_id))
    shown = {"task": name, "context": context, "map": site.map, "candidates": len(pool.candidates)}
    return Site.model_validate(dict(layout_of(site)) | shown)


def remove(connection: Connection, name: str, context: str) -> None:
    catalog.locked_task(connection, name)
    task, context_id = _find(connection, name, context)
    if not sites.remove(connection, task.id, context_id):
        raise _none(name, context)
    searches.release_holds(connection, task_id=task.id, context_id=context_id)


def _find(connection: Connection, name: str, context: str) -> tuple[TaskRow, int]:
    return catalog.find_task(connection, name), catalog.find_context(connection, context).id


def _none(name: str, context: str) -> Exception:
    return refusals.unknown(f"site for {name!r} in", context, "`evis site set` stores one.")
