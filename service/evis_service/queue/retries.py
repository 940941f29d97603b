"""Leases that end without a result. None is a failure: the same rollout is issued again."""

import logging
from datetime import timedelta

from evis_service import clock
from evis_service.searches.state import SearchState
from evis_storage import cost_sums, leases, rows, schema, searches, tasks
from evis_storage.database import Database
from evis_storage.leases import LeaseRow

ERRORS_BEFORE_PAUSE = 3
# Machines die for their own reasons, so it takes more to blame the rollout.
LOSSES_BEFORE_PAUSE = 10

log = logging.getLogger(__name__)


def requeue(state: SearchState, lease: LeaseRow, ending: str, seconds: float, message: str) -> None:
    """End an active lease as "error", "expired" or "released", and count its time as lost."""
    connection, search, now = state.connection, state.search, state.now
    ended = {"state": ending, "ended_at": now, "seconds": seconds, "message": message}
    rows.change(connection, schema.leases, lease.id, **ended)
    count_lost(state, lease, seconds, 1)
    errors, losses = lease.errors + (ending == "error"), lease.losses + (ending == "expired")
    fate = "queued" if lease.is_wanted else "withdrawn"
    rows.change(connection, schema.trials, lease.trial_id, state=fate, errors=errors, losses=losses)
    if ending != "released":
        rows.change(
            connection, schema.workers, lease.worker_id, last_error=message, last_error_at=now
        )
    if lease.is_wanted and (errors >= ERRORS_BEFORE_PAUSE or losses >= LOSSES_BEFORE_PAUSE):
        cause = f"{errors + losses} tries at one rollout. Worker {lease.worker}: {message}"
        if search.is_open:
            search.status, search.reason = "paused", f"Paused after {cause}"
        else:
            searches.withdraw_queued(connection, search.id)
            search.reason = f"Confirmation stopped after {cause}"
    state.notify_workers()
    log.warning(message, extra={"action": ending, "search": search.id, "worker": lease.worker})


def count_lost(state: SearchState, lease: LeaseRow, seconds: float, count: int) -> None:
    """Add to the search's lost work. A correction goes to the day of what it corrects."""
    day = lease.ended_at or state.now
    cost_sums.add_lost(state.connection, state.search, lease.worker, seconds, day, count)
    state.search.lost_rollouts += count
    state.search.seconds += seconds


def reinstate(state: SearchState, lease: LeaseRow) -> bool:
    """Give an expired lease back to its worker, if nobody else has taken the rollout."""
    if lease.state != "expired" or not leases.claim_back(state.connection, lease.trial_id):
        return False
    count_lost(state, lease, -(lease.seconds or 0), -1)
    revived = {"state": "active", "ended_at": None, "seconds": None, "message": None}
    until = state.now + timedelta(seconds=lease.lease_seconds)
    rows.change(state.connection, schema.leases, lease.id, expires_at=until, **revived)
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
            ending = "expired"
            message = f"no heartbeat for {lease.lease_seconds:g} s, so its lease expired"
            if lease.retired_at:
                ending, message = "released", "left without a report"
            with SearchState(connection, lease.search_id) as state:
                requeue(state, lease, ending, worked, message)
