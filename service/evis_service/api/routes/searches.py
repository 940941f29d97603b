"""Searches, and collections of history."""

import asyncio
from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Header

from evis.models.base import Name, Page
from evis.models.searches import (
    Collection,
    CollectionRequest,
    Expectation,
    Search,
    SearchRequest,
    SearchSummary,
    Status,
)
from evis_service import catalog
from evis_service.api.routes.parameters import After, Cursor, Limit, RowId, Wait, next_cursor
from evis_service.api.service import CurrentCaller, CurrentService, Service
from evis_service.searches import collections, lifecycle, starting, views
from evis_service.searches.state import SearchState
from evis_storage import notifications, searches, tasks

router = APIRouter(prefix="/v1", tags=["searches"])

View = TypeVar("View", Search, Collection)
KeyHeader = Annotated[Name | None, Header(description="Another way to give `key`.")]


def _change(
    service: Service, kind: type[View], key: int, change: Callable[[SearchState], None]
) -> View:
    with service.database.write() as connection:
        tasks.lock(connection, views.find(connection, kind, key).task_id)
        with SearchState(connection, key) as state:
            change(state)
        view = kind.model_validate(views.details(connection, state.search))
    if not state.search.is_open:
        service.models.forget(key)
    return view


async def _once_settled(
    service: Service, kind: type[View], key: int, wait: float, after: int | None
) -> View:
    def load() -> View:
        with service.database.snapshot() as connection:
            return kind.model_validate(views.details(connection, views.find(connection, kind, key)))

    if not wait:
        return await service.reading(load)
    deadline = asyncio.get_running_loop().time() + wait
    with service.long_polls.watch([notifications.search_topic(key)]) as waiter:
        while True:
            view = await service.reading(load)
            has_moved = after is not None and view.revision > after
            if view.settled or has_moved or not await waiter.sleep(deadline):
                return view


@router.post("/searches", status_code=201)
async def start_search(
    service: CurrentService, request: SearchRequest, idempotency_key: KeyHeader = None
) -> Search:
    """Start a search. Its first rollout can be leased as soon as this has answered."""
    request.key = request.key or idempotency_key
    return await service.fitting(starting.start, service.database, service.models, request)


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
    return Page[SearchSummary](items=items, next=next_cursor([row.id for row in rows], limit))


@router.get("/searches/{search_id:int}")
async def get_search(
    service: CurrentService,
    caller: CurrentCaller,
    search_id: RowId,
    wait: Wait = 0,
    after: After = None,
) -> Search:
    """The search. With `wait`, the reply comes once it has ended or paused."""
    if caller.contexts is not None:
        caller.check_context((await _once_settled(service, Search, search_id, 0, None)).context)
    search = await _once_settled(service, Search, search_id, wait, after)
    return views.seen_within(search, caller.contexts)


@router.post("/searches/{search_id:int}/cancel")
def cancel_search(service: CurrentService, search_id: RowId) -> Search:
    """Issue no more rollouts. Those being run are still stored and counted."""
    return _change(service, Search, search_id, lifecycle.cancel)


@router.post("/searches/{search_id:int}/resume")
def resume_search(service: CurrentService, search_id: RowId) -> Search:
    """Go on with a search that repeated errors paused."""
    return _change(service, Search, search_id, lifecycle.resume)


@router.get("/searches/{search_id:int}/expectation")
async def get_expectation(service: CurrentService, search_id: RowId) -> Expectation:
    """What history alone expected of each candidate."""

    def load() -> Expectation:
        study = service.models.get(search_id).study
        expected = None if study.prior.expected is None else study.prior.expected.tolist()
        return Expectation(candidates=study.space.configurations(), expected_success=expected)

    return await service.fitting(load)


@router.post("/collections", status_code=201)
async def start_collection(service: CurrentService, request: CollectionRequest) -> Collection:
    """Record history: run a space-filling set of poses. Workers serve searches first."""
    return await service.fitting(collections.start, service.database, request)


@router.get("/collections/{collection_id:int}")
async def get_collection(
    service: CurrentService, collection_id: RowId, wait: Wait = 0, after: After = None
) -> Collection:
    return await _once_settled(service, Collection, collection_id, wait, after)


@router.post("/collections/{collection_id:int}/cancel")
def cancel_collection(service: CurrentService, collection_id: RowId) -> Collection:
    return _change(service, Collection, collection_id, lifecycle.cancel)


@router.post("/collections/{collection_id:int}/resume")
def resume_collection(service: CurrentService, collection_id: RowId) -> Collection:
    return _change(service, Collection, collection_id, lifecycle.resume)
