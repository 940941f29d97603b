"""Leases that end without a result. None is a failure: the same rollout is issued again."""

import logging
from datetime import timedelta

from evis_service import clock
from evis_service.searches.state import Progress
from evis_storage import cost_sums, leases, rows, schema, searches, tasks
from evis_storage.database import Database, Record

ERRORS_BEFORE_PAUSE = 3
# Machines die for their own reasons, so it takes more to blame the rollout.
LOSSES_BEFORE_PAUSE = 10

log = logging.getLogger(__name__)


def give_up(progress: Progress, lease: Record, state: str, seconds: float, message: str) -> None:
    """End an active lease as "error", "expired" or "released", and count its time as lost."""
    connection, now = progress.connection, progress.now
    ending = {"state": state, "ended_at": now, "seconds": seconds, "message": message}
    rows.change(connection, schema.leases, lease.id, **ending)
    count_lost(progress, lease, seconds, 1)
    errors = lease.errors + (state == "error")
    losses = lease.losses + (state == "expired")
    is_wanted = progress.is_open or lease.purpose == "confirmation"
    rows.change(
        connection,
        schema.trials,
        lease.trial_id,
        state="queued" if is_wanted else "withdrawn",
        errors=errors,
        losses=losses,
    )
    if state != "released":
        rows.change(
            connection, schema.workers, lease.worker_id, last_error=message, last_error_at=now
        )
    if is_wanted and (errors >= ERRORS_BEFORE_PAUSE or losses >= LOSSES_BEFORE_PAUSE):
        cause = f"{errors + losses} tries at one rollout. Worker {lease.worker}: {message}"
        if progress.is_open:
            progress.set(status="paused", reason=f"Paused after {cause}")
        else:
            searches.withdraw_queued(connection, lease.search_id)
            progress.set(reason=f"Confirmation stopped after {cause}")
    progress.notify_workers()
    log.warning(message, extra={"action": state, "search": lease.search_id, "worker": lease.worker})


def count_lost(progress: Progress, lease: Record, seconds: float, count: int) -> None:
    """Add to the search's lost work. A correction goes to the day of what it corrects."""
    day = lease.ended_at or progress.now
    cost_sums.add_lost(progress.connection, progress.search, lease.worker, seconds, day, count)
    progress.add(lost_rollouts=count, seconds=seconds)


def reinstate(progress: Progress, lease: Record) -> bool:
    """Give an expired lease back to its worker, if nobody else has taken the rollout."""
    if lease.state != "expired" or not leases.claim_back(progress.connection, lease.trial_id):
        return False
    count_lost(progress, lease, -lease.seconds, -1)
    revived = {"state": "active", "ended_at": None, "seconds": None, "message": None}
    rows.change(progress.connection, schema.leases, lease.id, **revived)
    return True


def expire_overdue(database: Database) -> None:
    with database.read() as connection:
        overdue = leases.overdue(connection, clock.now())
    for lease_id, task_id in overdue:
        with database.write() as connection:
            tasks.lock(connection, task_id)
            lease, now = leases.locked(connection, lease_id), clock.now()
            if lease.state != "active" or (lease.expires_at > now and not lease.retired_at):
                continue
            last_heard = lease.expires_at - timedelta(seconds=lease.lease_seconds)
            worked = max((last_heard - lease.started_at).total_seconds(), 0)
            progress = Progress(connection, lease.search_id, now)
            if lease.retired_at:
                give_up(progress, lease, "released", worked, "left without a report")
            else:
                message = f"no heartbeat for {lease.lease_seconds:g} s, so its lease expired"
                give_up(progress, lease, "expired", worked, message)
            progress.save()
