"""Searches, their answers, and collections of history."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from fastapi import APIRouter

from evis.errors import NotFound
from evis.models.base import Name, Page
from evis.models.searches import (
    Collection,
    CollectionRequest,
    Expectation,
    Initiation,
    Search,
    SearchRequest,
    SearchSummary,
    Status,
)
from evis_service import catalog, steering
from evis_service.api.routes.parameters import After, Cursor, Limit, RowId, Wait, next_cursor
from evis_service.api.service import CurrentService, Service
from evis_service.searches import collections as collecting
from evis_service.searches import lifecycle as searching
from evis_service.searches import views
from evis_storage import notifications, searches

router = APIRouter(prefix="/v1", tags=["searches"])

Watched = TypeVar("Watched", Search, Collection)


async def _once_settled(
    service: Service, key: int, load: Callable[[], Watched], wait: float, after: int | None
) -> Watched:
    if not wait:
        return await service.reading(load)
    deadline = asyncio.get_running_loop().time() + wait
    with service.wakeups.watch([notifications.search_topic(key)]) as waiter:
        while True:
            view = await service.reading(load)
            has_moved = after is not None and view.revision > after
            if view.settled or has_moved or not await waiter.sleep(deadline):
                return view


@router.post("/searches", status_code=201)
async def start_search(service: CurrentService, request: SearchRequest) -> Search:
    """Start a search. Its first rollout can be leased as soon as this has answered."""
    return await service.fitting(searching.start, service, request)


@router.get("/searches")
def list_searches(
    service: CurrentService,
    task: Name | None = None,
    context: Name | None = None,
    status: Status | None = None,
    cursor: Cursor = 0,
    limit: Limit = 100,
) -> Page[SearchSummary]:
    """Searches, newest first."""
    with service.database.read() as connection:
        filters = catalog.filters(connection, task, context)
        rows = searches.page(connection, cursor or None, limit + 1, status=status, **filters)
    items = [SearchSummary.model_validate(views.summary(row)) for row in rows[:limit]]
    return Page[SearchSummary](items=items, next=next_cursor(rows, limit))


@router.get("/searches/{search_id:int}")
async def get_search(
    service: CurrentService, search_id: RowId, wait: Wait = 0, after: After = None
) -> Search:
    """The search. With `wait`, the reply comes once it has ended or paused."""

    def load() -> Search:
        with service.database.snapshot() as connection:
            return views.search(connection, service.pools, search_id)

    return await _once_settled(service, search_id, load, wait, after)


@router.post("/searches/{search_id:int}/cancel")
def cancel_search(service: CurrentService, search_id: RowId) -> Search:
    """Issue no more rollouts. Those being run are still stored and counted."""
    with service.database.write() as connection:
        steering.cancel(connection, views.find_search(connection, search_id))
        service.priors.forget(search_id)
        return views.search(connection, service.pools, search_id)


@router.post("/searches/{search_id:int}/resume")
def resume_search(service: CurrentService, search_id: RowId) -> Search:
    """Go on with a search that repeated errors paused."""
    with service.database.write() as connection:
        steering.resume(connection, views.find_search(connection, search_id))
        return views.search(connection, service.pools, search_id)


@router.get("/searches/{search_id:int}/expectation")
async def get_expectation(service: CurrentService, search_id: RowId) -> Expectation:
    """What history alone expected of each candidate."""

    def load() -> Expectation:
        with service.database.read() as connection:
            search = views.find_search(connection, search_id)
        expected = service.priors.of(search_id).expected
        return Expectation(
            candidates=service.pools.get(search.pool_id).configurations(),
            expected_success=None if expected is None else expected.tolist(),
        )

    return await service.fitting(load)


@router.get("/tasks/{task}/contexts/{context}/initiation")
def get_initiation(service: CurrentService, task: Name, context: Name) -> Initiation:
    """The newest qualified start. It costs no rollout."""
    with service.database.read() as connection:
        found = (catalog.find_task(connection, task), catalog.find_context(connection, context))
        search = searches.newest_accepted(connection, *(row.id for row in found))
    if search is None:
        raise NotFound(f"No start is qualified for {task!r} in {context!r}. Run a search.", 404)
    return Initiation(**views.summary(search), search=search.id, accepted_at=search.ended_at)


@router.post("/collections", status_code=201)
async def start_collection(service: CurrentService, request: CollectionRequest) -> Collection:
    """Record history: run a space-filling set of poses. Workers serve searches first."""
    return await service.fitting(collecting.start, service, request)


@router.get("/collections/{collection_id:int}")
async def get_collection(
    service: CurrentService, collection_id: RowId, wait: Wait = 0, after: After = None
) -> Collection:
    def load() -> Collection:
        with service.database.snapshot() as connection:
            return views.collection(connection, collection_id)

    return await _once_settled(service, collection_id, load, wait, after)


@router.post("/collections/{collection_id:int}/cancel")
def cancel_collection(service: CurrentService, collection_id: RowId) -> Collection:
    with service.database.write() as connection:
        steering.cancel(connection, views.find_collection(connection, collection_id))
        return views.collection(connection, collection_id)


@router.post("/collections/{collection_id:int}/resume")
def resume_collection(service: CurrentService, collection_id: RowId) -> Collection:
    with service.database.write() as connection:
        steering.resume(connection, views.find_collection(connection, collection_id))
        return views.collection(connection, collection_id)
