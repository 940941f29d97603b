"""Stored rollouts."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import SkipValidation

from evis.models.base import Name, Page
from evis.models.rollouts import Rollout, RolloutBatch, Stored
from evis_service import catalog, refusals
from evis_service.api.routes.parameters import Cursor, Limit, RowId, next_cursor, validated
from evis_service.api.service import CurrentService
from evis_service.history.rollouts import add_batch, show
from evis_storage import rollouts, videos

router = APIRouter(prefix="/v1/rollouts", tags=["history"])


@router.post("", status_code=201)
def add_rollouts(service: CurrentService, body: SkipValidation[RolloutBatch]) -> Stored:
    """Store rollouts that ran outside EVIS: all of them, or none."""
    return Stored(stored=add_batch(service.database, validated(RolloutBatch, body)))


@router.get("")
def list_rollouts(
    service: CurrentService,
    task: Name | None = None,
    context: Name | None = None,
    search: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    cursor: Cursor = 0,
    limit: Limit = 1000,
    sample: Annotated[bool, Query(description="Up to `limit` from all over, as one page.")] = False,
) -> Page[Rollout]:
    """Rollouts in the order stored."""
    with service.database.read() as connection:
        filters = catalog.filters(connection, task, context)
        filters["search_id"] = search
        if sample:
            rows = rollouts.sample(connection, limit, **filters)
        else:
            rows = rollouts.page(connection, cursor, limit + 1, **filters)
        items = show(connection, rows[:limit])
    return Page[Rollout](items=items, next=next_cursor([row["id"] for row in rows], limit))


@router.get(
    "/{rollout_id:int}/video",
    response_class=Response,
    responses={200: {"content": {"video/mp4": {}}}},
)
def get_video(service: CurrentService, rollout_id: RowId) -> Response:
    with service.database.read() as connection:
        mp4 = videos.get(connection, rollout_id)
    if mp4 is None:
        raise refusals.unknown("video of rollout", rollout_id)
    return Response(mp4, media_type="video/mp4")
