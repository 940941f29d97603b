"""Answers: getting one, reporting real runs of it, withdrawing it and listing them."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from evis.models.answers import (
    Answer,
    AnswerRecord,
    ContextAnswer,
    InitiationRequest,
    ProductionRun,
    RunReceipt,
)
from evis.models.base import Name, Page, Text
from evis.models.searches import Search
from evis_service import catalog
from evis_service.answers import overview, serving
from evis_service.api.routes.parameters import Cursor, Limit, NameCursor, RowId, next_cursor
from evis_service.api.service import CurrentCaller, CurrentService
from evis_service.changes import withdrawals
from evis_service.history import production
from evis_service.searches import initiation, views
from evis_storage import answers

router = APIRouter(prefix="/v1", tags=["answers"])

_HERE = "/tasks/{task}/contexts/{context}"


@router.get(f"{_HERE}/initiation")
def get_initiation(
    service: CurrentService, caller: CurrentCaller, task: Name, context: Name
) -> Answer:
    """The current answer, whatever rule it has passed. It costs no rollout."""
    caller.check_context(context)
    with service.database.read() as connection:
        return serving.show(serving.find_current(connection, task, context))


@router.post(
    f"{_HERE}/initiation",
    response_model=Answer,
    responses={202: {"model": Search, "description": "The search that all such requests share."}},
)
async def request_initiation(
    service: CurrentService,
    caller: CurrentCaller,
    task: Name,
    context: Name,
    request: InitiationRequest | None = None,
) -> Answer | Response:
    """The current answer if it meets the rule asked for, or else one shared search.

    Once that search has abstained, it is the reply until something changes or `anew` is given.
    """
    caller.check_context(context)
    asked = task, context, request or InitiationRequest()
    found = await service.reading(initiation.look, service.database, *asked)
    if not isinstance(found, Answer | Search):
        found = await service.fitting(initiation.obtain, service.database, service.models, *asked)
    if isinstance(found, Answer):
        return found
    shown = views.seen_within(found, caller.contexts)
    return Response(shown.model_dump_json(), 202, media_type="application/json")


@router.delete(f"{_HERE}/initiation")
def withdraw(
    service: CurrentService,
    task: Name,
    context: Name,
    reason: Text | None = None,
    answer: Annotated[int | None, Query(description="Only if it is the one with this id.")] = None,
) -> Answer:
    """Stop serving the current answer. The next search leaves out what has run here so far."""
    with service.database.write() as connection:
        return withdrawals.withdraw(connection, task, context, reason, answer)


@router.post(f"{_HERE}/outcomes", status_code=201)
async def report_run(
    service: CurrentService, caller: CurrentCaller, task: Name, context: Name, run: ProductionRun
) -> RunReceipt:
    """Store a real run. The answer has taken it into account when this replies."""
    caller.check_context(context)
    report = production.report
    return await service.reporting(report, service.database, task, context, run, caller.name)


@router.get("/tasks/{task}/answers")
def list_answers(
    service: CurrentService,
    task: Name,
    attention: Annotated[bool, Query(description="Only those that need attention.")] = False,
    cursor: NameCursor = None,
    limit: Limit = 1000,
) -> Page[ContextAnswer]:
    """Every context that is not retired, by name, with or without an answer."""
    with service.database.snapshot() as connection:
        found = overview.page(connection, task, cursor, limit + 1, attention)
    names = [each.context for each in found]
    return Page[ContextAnswer](items=found[:limit], next=next_cursor(names, limit))


@router.get(f"{_HERE}/answers")
def list_answers_in_context(
    service: CurrentService, task: Name, context: Name, cursor: Cursor = 0, limit: Limit = 100
) -> Page[Answer]:
    """Every answer that the task has had in this context, newest first."""
    with service.database.read() as connection:
        ids = catalog.find_task(connection, task).id, catalog.find_context(connection, context).id
        rows = answers.page(connection, *ids, cursor, limit + 1)
    items = [serving.show(row) for row in rows[:limit]]
    return Page[Answer](items=items, next=next_cursor([row.id for row in rows], limit))


@router.get("/answers/{answer_id:int}")
def get_answer(service: CurrentService, answer_id: RowId) -> AnswerRecord:
    """An answer with its changes, and its later runs over time."""
    with service.database.snapshot() as connection:
        return serving.record_of(connection, answer_id)
