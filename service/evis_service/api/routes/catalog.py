"""Tasks and contexts."""

from fastapi import APIRouter

from evis.models.base import Name, Page
from evis.models.tasks import Context, ContextSpec, Task, TaskSpec
from evis_service import catalog
from evis_service.api.routes.parameters import Cursor, Limit, next_cursor
from evis_service.api.service import CurrentService
from evis_storage import contexts, tasks

router = APIRouter(prefix="/v1", tags=["tasks and contexts"])


@router.put("/tasks/{name}")
def put_task(service: CurrentService, name: Name, spec: TaskSpec) -> Task:
    """Create or update a task. Once it has rollouts, only ranges and candidates can change."""
    with service.database.write() as connection:
        task = catalog.put_task(connection, name, spec)
    return catalog.show_task(service.database.engine, task)


@router.get("/tasks/{name}")
def get_task(service: CurrentService, name: Name) -> Task:
    with service.database.read() as connection:
        task = catalog.find_task(connection, name)
    return catalog.show_task(service.database.engine, task)


@router.get("/tasks")
def list_tasks(service: CurrentService, cursor: Cursor = 0, limit: Limit = 100) -> Page[Task]:
    with service.database.read() as connection:
        rows = tasks.page(connection, cursor, limit + 1)
    items = [catalog.show_task(service.database.engine, row) for row in rows[:limit]]
    return Page[Task](items=items, next=next_cursor([row.id for row in rows], limit))


@router.put("/contexts/{name}")
def put_context(service: CurrentService, name: Name, spec: ContextSpec | None = None) -> Context:
    """Create or update a context. Once it has rollouts, attributes can be added but not changed."""
    with service.database.write() as connection:
        return catalog.show_context(catalog.put_context(connection, name, spec or ContextSpec()))


@router.get("/contexts/{name}")
def get_context(service: CurrentService, name: Name) -> Context:
    with service.database.read() as connection:
        return catalog.show_context(catalog.find_context(connection, name))


@router.get("/contexts")
def list_contexts(
    service: CurrentService, cursor: Cursor = 0, limit: Limit = 1000
) -> Page[Context]:
    with service.database.read() as connection:
        rows = contexts.page(connection, cursor, limit + 1)
    items = [catalog.show_context(row) for row in rows[:limit]]
    return Page[Context](items=items, next=next_cursor([row.id for row in rows], limit))
