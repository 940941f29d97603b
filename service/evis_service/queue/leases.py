"""Register workers and hand them rollouts."""

import hashlib
import secrets
from datetime import datetime, timedelta

from sqlalchemy import Connection

from evis import limits
from evis.errors import Refused
from evis.models.workers import Lease, Worker, WorkerSpec
from evis_service import catalog, clock, refusals
from evis_service.api.service import Service
from evis_service.queue import retries as setbacks
from evis_service.searches.state import trial_seed
from evis_service.tokens import Caller
from evis_storage import leases, rows, schema
from evis_storage.database import Record

# An idle worker's polls are noted no more often than this, since each note is a disk write.
_SEEN_EVERY = timedelta(seconds=60)
_SILENT_AFTER = _SEEN_EVERY + timedelta(seconds=limits.WAIT_SECONDS)


def register(service: Service, caller: Caller, spec: WorkerSpec) -> Worker:
    with service.database.write() as connection:
        tasks = [catalog.find_task(connection, name) for name in dict.fromkeys(spec.tasks)]
        for task in tasks:
            if spec.policy not in {None, task.policy}:
                raise refusals.conflict(
                    f"This worker runs the policy {spec.policy!r}, "
                    f"but task {task.name!r} is for {task.policy!r}."
                )
        worker_id = secrets.token_hex(16)
        rows.add(
            connection,
            schema.workers,
            id=worker_id,
            name=spec.name,
            token_id=caller.token_id,
            task_ids=sorted(task.id for task in tasks),
            contexts=spec.contexts,
            assets=spec.assets,
            lease_seconds=spec.lease_seconds or service.settings.lease_seconds,
            last_seen_at=clock.now(),
        )
        worker = _find(connection, caller, worker_id)
    return show(worker, {task.id: task.name for task in tasks}, busy=False)


def retire(service: Service, caller: Caller, worker_id: str) -> None:
    with service.database.write() as connection:
        worker = _find(connection, caller, worker_id)
        rows.change(connection, schema.workers, worker.id, retired_at=clock.now())
    setbacks.expire_overdue(service.database)


def show(worker: Record, task_names: dict[int, str], *, busy: bool) -> Worker:
    silent = worker.retired_at or clock.now() - worker.last_seen_at > _SILENT_AFTER
    return Worker(
        **worker._asdict(),
        tasks=[task_names[key] for key in worker.task_ids],
        health="busy" if busy else "silent" if silent else "idle",
    )


def check_holder(caller: Caller, owner: Record) -> None:
    """Refuse a worker token that acts for a worker which another token registered."""
    if caller.role != "admin" and caller.token_id != owner.token_id:
        raise Refused("That worker was registered with another token.", 403)


def _abilities_of(worker: Record) -> leases.Abilities:
    contexts = None if worker.contexts is None else tuple(worker.contexts)
    return leases.Abilities(tuple(worker.task_ids), contexts, worker.assets)


def try_to_lease(
    service: Service, caller: Caller, worker_id: str, key: str | None
) -> tuple[leases.Abilities, Lease | None]:
    """What the worker can run, and the next such rollout if there is one now."""
    lease_id = secrets.token_hex(16)
    with service.database.write() as connection:
        worker = _find(connection, caller, worker_id)
        abilities, now = _abilities_of(worker), clock.now()
        if key is not None:
            keyed_id = hashlib.blake2b(f"{worker_id} {key}".encode(), digest_size=16).hexdigest()
            earlier = leases.get(connection, keyed_id)
            if earlier is None:
                lease_id = keyed_id
            elif earlier.state == "active":
                return abilities, _lease(service, connection, keyed_id, earlier, worker, now)[0]
        trial = leases.claim(connection, abilities, worker.last_context_id)
        if trial is None:
            if now - worker.last_seen_at > _SEEN_EVERY:
                rows.change(connection, schema.workers, worker.id, last_seen_at=now)
            return abilities, None
        lease, context_id = _lease(service, connection, lease_id, trial, worker, now)
        rows.add(
            connection,
            schema.leases,
            id=lease_id,
            trial_id=trial.trial_id,
            worker_id=worker.id,
            state="active",
            started_at=now,
            expires_at=lease.expires_at,
        )
        if context_id != worker.last_context_id or now - worker.last_seen_at > _SEEN_EVERY:
            rows.change(
                connection, schema.workers, worker.id, last_seen_at=now, last_context_id=context_id
            )
        return abilities, lease


def _find(connection: Connection, caller: Caller, worker_id: str) -> Record:
    worker = rows.get(connection, schema.workers, worker_id)
    if worker is None or worker.retired_at:
        raise refusals.unknown("worker", worker_id, "Register with POST /v1/workers.")
    check_holder(caller, worker)
    return worker


def _lease(
    service: Service,
    connection: Connection,
    lease_id: str,
    trial: Record,
    worker: Record,
    now: datetime,
) -> tuple[Lease, int]:
    """The lease on a trial, and the id of its context."""
    briefing = leases.briefing(connection, trial.search_id)
    pool = service.pools.get(briefing.pool_id)
    attributes = briefing.attributes
    if briefing.assets is not None:
        attributes = attributes | {"assets": briefing.assets}
    lease = Lease(
        **briefing._asdict() | {"attributes": attributes},
        id=lease_id,
        search=trial.search_id,
        configuration=pool.configuration(trial.candidate),
        seed=trial_seed(briefing.first_trial_seed, trial.number),
        purpose=trial.purpose,
        space=pool.space,
        lease_seconds=worker.lease_seconds,
        expires_at=getattr(trial, "expires_at", now + timedelta(seconds=worker.lease_seconds)),
    )
    return lease, briefing.context_id
