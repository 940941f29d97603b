"""The calls that workers make: register, lease, heartbeat and report."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from evis.models.base import Name, Page
from evis.models.workers import Heartbeat, Lease, Receipt, Report, Worker, WorkerSpec
from evis_service.api.routes.parameters import BINARY, Cursor, Limit, Wait
from evis_service.api.service import CurrentCaller, CurrentService
from evis_service.queue import leases, reports, workers
from evis_storage import notifications

router = APIRouter(prefix="/v1", tags=["workers"])

_VIDEO = {"content": {"application/octet-stream": {"schema": BINARY}}}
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
    attempt = partial(leases.grant, service.database, caller, worker_id, key)
    seen = service.long_polls.notified
    abilities, taken = await service.leasing(attempt)
    if taken is None and wait:
        topics = [notifications.work_topic(task_id) for task_id in abilities.task_ids]
        with service.long_polls.watch(topics, abilities) as waiter:
            # Work may have come between the attempt and the start of the watch.
            if service.long_polls.notified != seen:
                waiter.woken.set()
            while not taken and await waiter.sleep(deadline, workers.PRESENCE_SECONDS):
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
    held = await service.reporting(leases.find, service.database, caller, lease_id)
    record = partial(reports.record, service.database, service.models)
    receipt, awaiting = await service.reporting(record, held, result)
    if awaiting:
        await service.catch_up(awaiting)
    service.metrics.reports.labels(result.outcome).inc()
    return receipt


@router.post("/leases/{lease_id}/heartbeat")
async def heartbeat(service: CurrentService, caller: CurrentCaller, lease_id: Name) -> Heartbeat:
    """Extend the lease. The reply is 410 if its rollout has gone to another worker."""
    return await service.leasing(leases.heartbeat, service.database, caller, lease_id)


@router.post("/leases/{lease_id}/release", status_code=204)
async def release(service: CurrentService, caller: CurrentCaller, lease_id: Name) -> None:
    """Hand the rollout back unfinished, for another worker to take at once."""
    await service.reporting(leases.release, service.database, caller, lease_id)


@router.put("/leases/{lease_id}/video", status_code=204, openapi_extra={"requestBody": _VIDEO})
async def put_video(
    service: CurrentService, caller: CurrentCaller, request: Request, lease_id: Name
) -> None:
    """Attach an MP4 to the rollout, once it has been reported."""
    mp4 = await request.body()
    await service.reporting(reports.attach_video, service.database, caller, lease_id, mp4)


@router.post("/workers", status_code=201)
async def register(service: CurrentService, caller: CurrentCaller, spec: WorkerSpec) -> Worker:
    seconds = service.settings.lease_seconds
    return await service.leasing(workers.register, service.database, caller, spec, seconds)


@router.delete("/workers/{worker_id}", status_code=204)
async def retire(service: CurrentService, caller: CurrentCaller, worker_id: Name) -> None:
    """The worker is leaving: it gets no more rollouts, and any that it holds are issued again."""
    await service.reporting(workers.retire, service.database, caller, worker_id)


@router.get("/workers")
def list_workers(service: CurrentService, cursor: Cursor = 0, limit: Limit = 1000) -> Page[Worker]:
    """Workers, the last heard from first."""
    with service.database.snapshot() as connection:
        found = workers.page(connection, cursor, limit + 1)
    return Page[Worker](items=found[:limit], next=str(cursor + limit) if found[limit:] else None)
