"""Hand a worker a trial, keep its lease alive, and take the trial back."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from sqlalchemy import Connection

from evis.models.workers import Heartbeat, Lease
from evis_service import clock, pools, refusals
from evis_service.queue import retries, workers
from evis_service.searches.state import SearchState, trial_seed
from evis_service.sites import goals
from evis_service.tokens import Caller
from evis_storage import leases, rows, schema, tasks
from evis_storage.database import Database
from evis_storage.leases import Abilities, Assignment, LeaseRow


def grant(
    database: Database, caller: Caller, worker_id: str, key: str | None
) -> tuple[Abilities, Lease | None]:
    """What the worker can run, and the next such rollout if there is one now."""
    lease_id = secrets.token_hex(16)
    with database.write() as connection:
        worker, now = workers.find(connection, caller, worker_id), clock.now()
        contexts = None if worker.contexts is None else tuple(worker.contexts)
        abilities = Abilities(tuple(worker.task_ids), contexts, worker.assets)
        seconds, loaded, lease = worker.lease_seconds, worker.last_context_id, None
        if key is not None:
            keyed_id = hashlib.blake2b(f"{worker_id} {key}".encode(), digest_size=16).hexdigest()
            earlier = leases.get(connection, keyed_id)
            if earlier is None:
                lease_id = keyed_id
            elif earlier.state == "active":
                trial = leases.assignment(connection, earlier.trial_id)
                return abilities, _show(connection, keyed_id, trial, seconds, earlier.expires_at)
        if trial_id := leases.claim(connection, abilities, loaded):
            trial, until = leases.assignment(connection, trial_id), now + timedelta(seconds=seconds)
            terms = {
                "worker_id": worker.id,
                "state": "active",
                "started_at": now,
                "expires_at": until,
            }
            rows.add(connection, schema.leases, id=lease_id, trial_id=trial_id, **terms)
            lease, loaded = _show(connection, lease_id, trial, seconds, until), trial.context_id
        if loaded != worker.last_context_id or abs(now - worker.last_seen_at) > workers.SEEN_EVERY:
            rows.change(
                connection, schema.workers, worker.id, last_seen_at=now, last_context_id=loaded
            )
        return abilities, lease


def find(database: Database, caller: Caller, lease_id: str) -> LeaseRow:
    with database.read() as connection:
        lease = leases.get(connection, lease_id)
    if lease is None:
        raise refusals.unknown("lease", lease_id)
    caller.check_owns(lease.token_id)
    return lease


@contextmanager
def locked(database: Database, lease: LeaseRow) -> Iterator[tuple[SearchState, LeaseRow]]:
    """A transaction on the lease's search, with the lease as it is under the lock."""
    with database.write() as connection:
        tasks.lock(connection, lease.task_id)
        lease = leases.locked(connection, lease.id)
        with SearchState(connection, lease.search_id) as state:
            if retries.reinstate(state, lease):
                lease = leases.locked(connection, lease.id)
            yield state, lease


def heartbeat(database: Database, caller: Caller, lease_id: str) -> Heartbeat:
    lease = find(database, caller, lease_id)
    # The usual heartbeat does not take the task's lock, so no search step can delay it.
    with database.write() as connection:
        now = clock.now()
        until = now + timedelta(seconds=lease.lease_seconds)
        extended = leases.extend(connection, lease_id, until)
        rows.change(connection, schema.workers, lease.worker_id, last_seen_at=now)
    if not extended:
        with locked(database, lease) as (_, lease):
            if lease.state != "active":
                raise refusals.lease_lost()
    return Heartbeat(expires_at=until, wanted=lease.is_wanted)


def release(database: Database, caller: Caller, lease_id: str) -> None:
    with locked(database, find(database, caller, lease_id)) as (state, lease):
        if lease.state == "active":
            seconds = clock.seconds_between(lease.started_at, state.now)
            message = "handed the rollout back"
            retries.requeue(state, lease, "released", seconds, message, unrelated=True)


def _show(
    connection: Connection, lease_id: str, trial: Assignment, seconds: float, until: datetime
) -> Lease:
    pool = pools.get(connection.engine, trial.pool_id)
    assets = {} if trial.assets is None else {"assets": trial.assets}
    configuration = pool.configuration(trial.candidate)
    return Lease(
        **trial._asdict() | {"attributes": trial.attributes | assets},
        id=lease_id,
        search=trial.search_id,
        configuration=configuration,
        map_pose=goals.map_pose(trial, configuration),
        seed=trial_seed(trial.first_trial_seed, trial.number),
        space=pool.dimensions,
        lease_seconds=seconds,
        expires_at=until,
    )
