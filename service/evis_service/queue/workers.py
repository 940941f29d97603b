"""Register workers, list them, and let them leave."""

import secrets
from datetime import timedelta

from sqlalchemy import Connection

from evis.models.workers import Activity, Health, Worker, WorkerSpec
from evis_service import catalog, clock, refusals
from evis_service.queue import retries
from evis_service.tokens import Caller
from evis_storage import leases, rows, schema, tasks, workers
from evis_storage.database import Database
from evis_storage.leases import Running
from evis_storage.workers import WorkerRow

# An idle worker's polls are noted no more often than this, since each note is a disk write.
SEEN_EVERY = timedelta(seconds=20)
# A long poll counts as a sign of life this often, for as long as its caller is connected.
PRESENCE_SECONDS = 25
_LOST_AFTER = SEEN_EVERY + timedelta(seconds=PRESENCE_SECONDS + 5)


def register(database: Database, caller: Caller, spec: WorkerSpec, lease_seconds: float) -> Worker:
    with database.write() as connection:
        served = [catalog.find_task(connection, name) for name in dict.fromkeys(spec.tasks)]
        for task in served:
            if spec.policy not in {None, task.policy}:
                raise refusals.conflict(
                    f"This worker runs the policy {spec.policy!r}, "
                    f"but task {task.name!r} is for {task.policy!r}."
                )
        worker_id, now = secrets.token_hex(16), clock.now()
        rows.add(
            connection,
            schema.workers,
            id=worker_id,
            name=spec.name,
            token_id=caller.token_id,
            task_ids=sorted(task.id for task in served),
            contexts=spec.contexts,
            assets=spec.assets,
            lease_seconds=spec.lease_seconds or lease_seconds,
            last_seen_at=now,
            registered_at=now,
        )
        worker = find(connection, caller, worker_id)
    return _show(worker, {task.id: task for task in served}, None)


def retire(database: Database, caller: Caller, worker_id: str) -> None:
    with database.write() as connection:
        worker = find(connection, caller, worker_id)
        rows.change(connection, schema.workers, worker.id, retired_at=clock.now())
    retries.expire_overdue(database)


def page(connection: Connection, skip: int, limit: int) -> list[Worker]:
    found = workers.page(connection, skip, limit, clock.now() - _LOST_AFTER)
    served = tasks.by_id(connection, {key for worker in found for key in worker.task_ids})
    running = leases.running(connection)
    return [_show(worker, served, running.get(worker.id)) for worker in found]


def _show(worker: WorkerRow, served: dict[int, tasks.TaskRow], running: Running | None) -> Worker:
    return Worker(
        **worker._asdict(),
        tasks=[served[key].name for key in worker.task_ids if key in served],
        health=_health(worker, running),
        running=Activity(**running._asdict()) if running else None,
    )


def _health(worker: WorkerRow, running: Running | None) -> Health:
    heard, patience = worker.last_seen_at, _LOST_AFTER
    if running:
        # With a long lease, it need not be heard until that is nearly over.
        heard = max(heard, running.started_at)
        patience = max(patience, timedelta(seconds=worker.lease_seconds - 5))
    if worker.retired_at:
        return "stopped"
    if abs(clock.now() - heard) > patience:
        return "lost"
    return "failing" if worker.is_failing else "busy" if running else "idle"


def find(connection: Connection, caller: Caller, worker_id: str) -> WorkerRow:
    worker = workers.get(connection, worker_id)
    if worker is None or worker.retired_at:
        raise refusals.unknown("worker", worker_id, "Register with POST /v1/workers.")
    caller.check_owns(worker.token_id)
    return worker
