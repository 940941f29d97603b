"""The calls that workers make."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from evis.models.base import Name, Page
from evis.models.workers import Heartbeat, Lease, Receipt, Report, Worker, WorkerSpec
from evis_service.api.routes.parameters import Cursor, Limit, Wait
from evis_service.api.service import CurrentService
from evis_service.queue import leases as leasing
from evis_service.queue import reports as reporting
from evis_service.tokens import CurrentCaller
from evis_storage import leases, notifications, tasks

router = APIRouter(prefix="/v1", tags=["workers"])

Key = Annotated[
    Name | None, Query(description="Asking again with one key returns the same active lease.")
]


@router.post(
    "/workers/{worker_id}/lease",
    response_model=Lease,
    responses={204: {"description": "No rollout came within `wait`."}},
)
async def lease(
    service: CurrentService,
    caller: CurrentCaller,
    request: Request,
    worker_id: Name,
    wait: Wait = 0,
    key: Key = None,
) -> Lease | Response:
    """Take the next rollout that this worker can run."""
    deadline = asyncio.get_running_loop().time() + wait
    attempt = partial(leasing.try_to_lease, service, caller, worker_id, key)
    seen = service.wakeups.notified
    abilities, taken = await service.leasing(attempt)
    if taken is None and wait:
        topics = [notifications.work_topic(task_id) for task_id in abilities.task_ids]
        with service.wakeups.watch(topics, abilities) as waiter:
            # Work may have come between the attempt and the start of the watch.
            if service.wakeups.notified != seen:
                waiter.woken.set()
            while not taken and await waiter.sleep(deadline):
                if await request.is_disconnected():
                    break
                _, taken = await service.leasing(attempt)
    return taken or Response(status_code=204)


@router.post("/leases/{lease_id}/report")
async def report(
    service: CurrentService, caller: CurrentCaller, lease_id: Name, result: Report
) -> Receipt:
    """Hand in a result, which is on disk when this answers. A repeat is harmless.

    A result that comes after its lease expired still counts if no other worker has taken the
    rollout. Otherwise the reply is 410, and its time is counted as lost work.
    """
    try:
        receipt = await service.reporting(reporting.report, service, caller, lease_id, result)
    except reporting.NotFitted as missing:
        prior = await service.fitting(service.priors.of, missing.search_id)
        receipt = await service.reporting(
            reporting.report, service, caller, lease_id, result, prior
        )
    service.metrics.reports.labels(result.outcome).inc()
    return receipt


@router.post("/leases/{lease_id}/heartbeat")
async def heartbeat(service: CurrentService, caller: CurrentCaller, lease_id: Name) -> Heartbeat:
    """Extend the lease. The reply is 410 if its rollout has gone to another worker."""
    return await service.leasing(reporting.heartbeat, service, caller, lease_id)


@router.post("/leases/{lease_id}/release", status_code=204)
async def release(service: CurrentService, caller: CurrentCaller, lease_id: Name) -> None:
    """Hand the rollout back unfinished, for another worker to take at once."""
    await service.reporting(reporting.release, service, caller, lease_id)


@router.put(
    "/leases/{lease_id}/video",
    status_code=204,
    openapi_extra={
        "requestBody": {
            "content": {
                "application/octet-stream": {"schema": {"type": "string", "format": "binary"}}
            }
        }
    },
)
async def put_video(
    service: CurrentService, caller: CurrentCaller, request: Request, lease_id: Name
) -> None:
    """Attach an MP4 to the rollout, once it has been reported."""
    mp4 = await request.body()
    await service.reporting(reporting.attach_video, service, caller, lease_id, mp4)


@router.post("/workers", status_code=201)
async def register(service: CurrentService, caller: CurrentCaller, spec: WorkerSpec) -> Worker:
    return await service.leasing(leasing.register, service, caller, spec)


@router.delete("/workers/{worker_id}", status_code=204)
async def retire(service: CurrentService, caller: CurrentCaller, worker_id: Name) -> None:
    """The worker is leaving: it gets no more rollouts, and any that it holds are issued again."""
    await service.reporting(leasing.retire, service, caller, worker_id)


@router.get("/workers")
def list_workers(service: CurrentService, cursor: Cursor = 0, limit: Limit = 1000) -> Page[Worker]:
    """Workers, the last heard from first."""
    with service.database.snapshot() as connection:
        rows = leases.workers_page(connection, cursor, limit + 1)
        task_names = tasks.names(connection)
    items = [leasing.show(row, task_names, busy=row.busy) for row in rows[:limit]]
    return Page[Worker](items=items, next=str(cursor + limit) if len(rows) > limit else None)
