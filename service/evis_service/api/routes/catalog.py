"""Tasks and contexts."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import SkipValidation

from evis.models.answers import ContextChange
from evis.models.base import Name, Page
from evis.models.tasks import Context, ContextSpec, NextVersion, Task, TaskSpec
from evis_service import catalog
from evis_service.api.routes.parameters import Cursor, Limit, next_cursor, validated
from evis_service.api.service import CurrentService
from evis_service.changes import definitions, versions, withdrawals
from evis_storage import contexts, tasks

router = APIRouter(prefix="/v1", tags=["tasks and contexts"])

Retired = Annotated[bool, Query(description="List the retired ones instead.")]


@router.put("/tasks/{name}")
def put_task(service: CurrentService, name: Name, body: SkipValidation[TaskSpec]) -> Task:
    """Create or update a task. Once it has rollouts, only ranges and candidates can change."""
    spec = validated(TaskSpec, body)
    pool = definitions.pool_of(spec, spec.space)
    with service.database.write() as connection:
        task = definitions.put_task(connection, name, spec, pool)
    return catalog.show_task(service.database.engine, task)


@router.post("/tasks/{name}/next")
def next_task(service: CurrentService, name: Name, version: NextVersion) -> Task:
    """Make a task like this one for a new policy. It learns from this one, and has its sites."""
    with service.database.write() as connection:
        task = versions.make_next(connection, name, version)
    return catalog.show_task(service.database.engine, task)


@router.get("/tasks/{name}")
def get_task(service: CurrentService, name: Name) -> Task:
    with service.database.read() as connection:
        task = catalog.find_task(connection, name)
    return catalog.show_task(service.database.engine, task)


@router.get("/tasks")
def list_tasks(
    service: CurrentService, retired: Retired = False, cursor: Cursor = 0, limit: Limit = 100
) -> Page[Task]:
    with service.database.read() as connection:
        rows = tasks.page(connection, cursor, limit + 1, retired)
    items = [catalog.show_task(service.database.engine, row) for row in rows[:limit]]
    return Page[Task](items=items, next=next_cursor([row.id for row in rows], limit))


@router.delete("/tasks/{name}", status_code=204)
def retire_task(service: CurrentService, name: Name) -> None:
    """Withdraw its answers, cancel its searches and refuse new ones. Its rollouts are kept."""
    with service.database.write() as connection:
        withdrawals.retire_task(connection, name, retired=True)


@router.post("/tasks/{name}/restore", status_code=204)
def restore_task(service: CurrentService, name: Name) -> None:
    """Put a retired task back in use. Its answers stay withdrawn."""
    with service.database.write() as connection:
        withdrawals.retire_task(connection, name, retired=False)


@router.put("/contexts/{name}")
def put_context(service: CurrentService, name: Name, spec: ContextSpec | None = None) -> Context:
    """Create or update a context. Once it has rollouts, attributes cannot be changed.

    Adding one then counts as a change of the context, unless it has only imported history and
    had no attributes.
    """
    with service.database.write() as connection:
        return catalog.show_context(
            definitions.put_context(connection, name, spec or ContextSpec())
        )


@router.get("/contexts/{name}")
def get_context(service: CurrentService, name: Name) -> Context:
    with service.database.read() as connection:
        return catalog.show_context(catalog.find_context(connection, name))


@router.get("/contexts")
def list_contexts(
    service: CurrentService, retired: Retired = False, cursor: Cursor = 0, limit: Limit = 1000
) -> Page[Context]:
    with service.database.read() as connection:
        rows = contexts.page(connection, cursor, limit + 1, retired)
    items = [catalog.show_context(row) for row in rows[:limit]]
    return Page[Context](items=items, next=next_cursor([row.id for row in rows], limit))


@router.post("/contexts/{name}/changed")
def change_context(
    service: CurrentService, name: Name, change: ContextChange | None = None
) -> Context:
    """Withdraw every answer here and cancel the searches. New ones leave out its earlier runs."""
    with service.database.write() as connection:
        changed = definitions.change_context(connection, name, change or ContextChange())
    return catalog.show_context(changed)


@router.delete("/contexts/{name}", status_code=204)
def retire_context(service: CurrentService, name: Name) -> None:
    """Withdraw its answers, cancel its searches and refuse new ones. Its rollouts are kept."""
    with service.database.write() as connection:
        withdrawals.retire_context(connection, name, retired=True)


@router.post("/contexts/{name}/restore", status_code=204)
def restore_context(service: CurrentService, name: Name) -> None:
    """Put a retired context back in use. Its answers stay withdrawn."""
    with service.database.write() as connection:
        withdrawals.retire_context(connection, name, retired=False)
