"""Routes for what rollouts cost, and for how much history each task has."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy import Connection

from evis.models.base import Name, Page
from evis.models.costs import (
    MOST_RATE,
    CostByHistory,
    CostLine,
    Costs,
    Coverage,
    Grouping,
    HistoryBand,
    Saving,
    Spending,
    TaskCoverage,
)
from evis_service import catalog
from evis_service.api.routes.parameters import Limit
from evis_service.api.service import CurrentService
from evis_storage import cost_sums, costs
from evis_storage.database import Record

router = APIRouter(prefix="/v1", tags=["costs and coverage"])

NameCursor = Annotated[Name | None, Query(description="The `next` of the page before.")]
Rate = Annotated[
    float | None,
    Query(ge=0, le=MOST_RATE, description="Money for an hour of robot or simulator time."),
]

_SPENT_COLUMNS = {
    "discovery": "discovery",
    "qualification": "qualification",
    "confirmation": "confirmation",
    "lost": "lost",
    "collected": "history",
}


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
        task_id = _task_id(connection, task)
        rows = costs.spending(connection, group_by, task_id, cursor, limit + 1)
        total = costs.total(connection, task_id)
    return Costs(
        group_by=group_by,
        items=[_line(row.name, row, rate) for row in rows[:limit]],
        next=_next_name(rows, limit),
        total=_line("total", total, rate),
    )


@router.get("/costs/history")
def get_cost_by_history(service: CurrentService, task: Name | None = None) -> CostByHistory:
    """Whether cost falls as history grows: ended searches, in bands that double in size."""
    with service.database.read() as connection:
        rows = costs.history_bands(connection, _task_id(connection, task))
    return CostByHistory(items=[_band(row) for row in rows])


@router.get("/coverage")
def list_task_coverage(
    service: CurrentService, cursor: NameCursor = None, limit: Limit = 100
) -> Page[TaskCoverage]:
    """Tasks in the order of their names, each with the size of its history."""
    with service.database.read() as connection:
        rows = costs.task_coverage(connection, cursor, limit + 1)
    items = [TaskCoverage(**_with_rollouts(row)) for row in rows[:limit]]
    return Page[TaskCoverage](items=items, next=_next_name(rows, limit))


@router.get("/tasks/{task}/coverage")
def list_context_coverage(
    service: CurrentService, task: Name, cursor: NameCursor = None, limit: Limit = 100
) -> Page[Coverage]:
    """The contexts in which a task has run, in the order of their names."""
    with service.database.read() as connection:
        task_id = catalog.find_task(connection, task).id
        rows = costs.context_coverage(connection, task_id, cursor, limit + 1)
    items = [Coverage(**_with_rollouts(row)) for row in rows[:limit]]
    return Page[Coverage](items=items, next=_next_name(rows, limit))


def _task_id(connection: Connection, task: str | None) -> int | None:
    return None if task is None else catalog.find_task(connection, task).id


def _next_name(rows: Sequence[Record], limit: int) -> str | None:
    return rows[limit - 1].name if len(rows) > limit else None


def _with_rollouts(sums: Record) -> dict[str, Any]:
    return sums._asdict() | {"rollouts": sums.successes + sums.failures + sums.infeasible}


def _per(amount: float, count: int) -> float | None:
    return amount / count if count else None


def _money(seconds: float, rate: float | None) -> float | None:
    return None if rate is None else seconds * rate / 3600


def _spending(sums: Record, column: str, rate: float | None) -> Spending:
    # What was added and taken back again can leave a rounding error below zero.
    seconds = max(getattr(sums, f"{column}_seconds"), 0.0)
    return Spending(rollouts=getattr(sums, column), seconds=seconds, money=_money(seconds, rate))


def _saving(sums: Record, rate: float | None) -> Saving | None:
    if not sums.finished_budget:
        return None
    saved = sums.finished_budget - sums.finished_queries
    query_seconds = sums.discovery_seconds + sums.qualification_seconds
    seconds = saved * (_per(query_seconds, sums.discovery + sums.qualification) or 0.0)
    return Saving(
        budget=sums.finished_budget,
        queries=saved,
        share=saved / sums.finished_budget,
        seconds=seconds,
        money=_money(seconds, rate),
    )


def _line(name: str, sums: Record, rate: float | None) -> CostLine:
    spent = {kind: _spending(sums, column, rate) for kind, column in _SPENT_COLUMNS.items()}
    seconds = sum(part.seconds for part in spent.values())
    queries = sums.discovery + sums.qualification
    return CostLine(
        name=name,
        queries=queries,
        seconds=seconds,
        money=_money(seconds, rate),
        **spent,
        imported=_spending(sums, cost_sums.IMPORTED, rate),
        accepted=sums.accepted,
        abstained=sums.abstained,
        queries_per_answer=_per(queries, sums.accepted),
        saving=_saving(sums, rate),
    )


def _band(sums: Record) -> HistoryBand:
    method, bits = sums.name.rsplit(" ", 1)
    ceiling = 2 ** int(bits)
    return HistoryBand(
        method=method,
        least_history=ceiling // 2,
        most_history=ceiling - 1,
        accepted=sums.accepted,
        abstained=sums.abstained,
        queries=sums.finished_queries,
        queries_per_search=sums.finished_queries / (sums.accepted + sums.abstained),
        queries_per_answer=_per(sums.finished_queries, sums.accepted),
    )
