"""What rollouts cost, and how much history each task has."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from evis.models.base import Name, Page
from evis.models.costs import MOST_RATE, CostByHistory, Costs, Coverage, Grouping, TaskCoverage
from evis_service import catalog
from evis_service.api.routes.parameters import Limit, NameCursor, next_cursor
from evis_service.api.service import CurrentService
from evis_service.costs import as_csv, band, line
from evis_storage import costs

router = APIRouter(prefix="/v1", tags=["costs and coverage"])

_EVERY_LINE = 2**31 - 1
Rate = Annotated[
    float | None,
    Query(ge=0, le=MOST_RATE, description="Money for an hour of robot or simulator time."),
]


@router.get("/costs")
def get_costs(
    service: CurrentService,
    group_by: Grouping = "task",
    task: Name | None = None,
    rate: Rate = None,
    cursor: NameCursor = None,
    limit: Limit = 1000,
) -> Costs:
    """Queries, time and money, split by kind of work, with the answers and savings they bought."""
    with service.database.snapshot() as connection:
        task_id = catalog.filters(connection, task)["task_id"]
        rows = costs.spending(connection, group_by, task_id, cursor, limit + 1)
        total = costs.total(connection, task_id)
    return Costs(
        group_by=group_by,
        items=[line(row["name"], row, rate) for row in rows[:limit]],
        next=next_cursor([row["name"] for row in rows], limit),
        total=line("total", total, rate),
    )


@router.get("/costs/csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def get_costs_as_csv(
    service: CurrentService,
    group_by: Grouping = "task",
    task: Name | None = None,
    rate: Rate = None,
) -> Response:
    """Every line of one view, and then the total."""
    with service.database.snapshot() as connection:
        task_id = catalog.filters(connection, task)["task_id"]
        rows = costs.spending(connection, group_by, task_id, None, _EVERY_LINE)
        total = costs.total(connection, task_id)
    lines = [*(line(row["name"], row, rate) for row in rows), line("total", total, rate)]
    return Response(as_csv(group_by, lines), media_type="text/csv")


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
