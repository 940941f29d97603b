"""What rollouts cost, and how much history each task has."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from evis.errors import Refused
from evis.models.base import Name, Page
from evis.models.costs import (
    MOST_RATE,
    CostByHistory,
    CostLine,
    Costs,
    Coverage,
    Grouping,
    Sorting,
    TaskCoverage,
)
from evis_service import catalog
from evis_service.api.routes.parameters import Limit, NameCursor, next_cursor
from evis_service.api.service import CurrentService, Service
from evis_service.costs import as_csv, band, line
from evis_storage import costs

router = APIRouter(prefix="/v1", tags=["costs and coverage"])


class View(BaseModel):
    group_by: Grouping = "task"
    task: Name | None = None
    rate: float | None = Field(
        None, ge=0, le=MOST_RATE, description="Money for an hour of robot or simulator time."
    )
    sort: Sorting = Field("name", description="Any but the name puts the largest first.")
    reverse: bool = False


class ViewPage(View):
    cursor: NameCursor = None
    limit: Limit = 1000


def _lines(
    service: Service, view: View, cursor: str | None = None, limit: int | None = None
) -> tuple[list[CostLine], CostLine]:
    with service.database.snapshot() as connection:
        task_id = catalog.filters(connection, view.task)["task_id"]
        where = connection, view.group_by, task_id
        if view.sort == "name":
            rows = costs.spending(*where, cursor, limit, view.reverse)
        else:
            rows = costs.ranked_spending(*where, view.sort, _skipped(cursor), limit, view.reverse)
        total = costs.total(connection, task_id)
    return [line(row["name"], row, view.rate) for row in rows], line("total", total, view.rate)


def _skipped(cursor: str | None) -> int:
    if not re.fullmatch("[0-9]{1,9}", cursor or "0"):
        raise Refused("That cursor is not from a page with this `sort`.", 422)
    return int(cursor or 0)


@router.get("/costs")
def get_costs(service: CurrentService, view: Annotated[ViewPage, Query()]) -> Costs:
    """Queries, time and money, split by kind of work, with the answers and savings they bought."""
    lines, total = _lines(service, view, view.cursor, view.limit + 1)
    after = next_cursor([each.name for each in lines], view.limit)
    if after and view.sort != "name":
        after = str(_skipped(view.cursor) + view.limit)
    return Costs(group_by=view.group_by, items=lines[: view.limit], next=after, total=total)


@router.get("/costs/csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def get_costs_as_csv(service: CurrentService, view: Annotated[View, Query()]) -> Response:
    """Every line of one view, and then the total."""
    lines, total = _lines(service, view)
    return Response(as_csv(view.group_by, [*lines, total]), media_type="text/csv")


@router.get("/costs/history")
def get_cost_by_history(service: CurrentService, task: Name | None = None) -> CostByHistory:
    """Whether cost falls as history grows: ended searches, in bands that double in size."""
    with service.database.read() as connection:
        rows = costs.history_bands(connection, catalog.filters(connection, task)["task_id"])
    return CostByHistory(items=[band(row) for row in rows])


@router.get("/coverage")
def list_task_coverage(
    service: CurrentService, cursor: NameCursor = None, limit: Limit = 100
) -> Page[TaskCoverage]:
    """Tasks in the order of their names, each with the size of its history."""
    with service.database.read() as connection:
        rows = costs.task_coverage(connection, cursor, limit + 1)
    items = [TaskCoverage(**row) for row in rows[:limit]]
    return Page[TaskCoverage](items=items, next=next_cursor([row["name"] for row in rows], limit))


@router.get("/tasks/{task}/coverage")
def list_context_coverage(
    service: CurrentService, task: Name, cursor: NameCursor = None, limit: Limit = 100
) -> Page[Coverage]:
    """The contexts in which a task has run, in the order of their names."""
    with service.database.read() as connection:
        task_id = catalog.find_task(connection, task).id
        rows = costs.context_coverage(connection, task_id, cursor, limit + 1)
    items = [Coverage(**row) for row in rows[:limit]]
    return Page[Coverage](items=items, next=next_cursor([row["name"] for row in rows], limit))
