"""Leases that end without a result. The same rollout is issued again."""

import logging
from datetime import datetime, timedelta

from evis_service import clock
from evis_service.searches.state import SearchState
from evis_storage import cost_sums, leases, rows, schema, searches, tasks
from evis_storage.database import Database
from evis_storage.leases import LeaseRow, Term

ERRORS_BEFORE_PAUSE = 3
# Machines die for their own reasons, so it takes more to blame the rollout.
LOSSES_BEFORE_PAUSE = 10
# The clocks of two service hosts may differ by this much.
_SKEW = timedelta(seconds=2)

log = logging.getLogger(__name__)


def requeue(
    state: SearchState,
    lease: LeaseRow,
    ending: str,
    seconds: float,
    message: str,
    *,
    unrelated: bool,
) -> None:
    """End an active lease as "error", "expired" or "released", and count its time as lost.

    Unless that was ``unrelated`` to the pose, it may hide a failure.
    """
    connection, search, now = state.connection, state.search, state.now
    ended = {"state": ending, "ended_at": now, "seconds": seconds, "message": message}
    rows.change(connection, schema.leases, lease.id, **ended)
    count_lost(state, lease, seconds, 1)
    errors, losses = lease.errors + (ending == "error"), lease.losses + (ending == "expired")
    fate = "queued" if lease.is_wanted else "withdrawn"
    counts = {"errors": errors, "losses": losses}
    counts["possible_failures"] = lease.possible_failures + (not unrelated)
    rows.change(connection, schema.trials, lease.trial_id, state=fate, **counts)
    if ending != "released":
        error = {"last_error": message, "last_error_at": now, "is_failing": True}
        rows.change(connection, schema.workers, lease.worker_id, **error)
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
    fewer = max(lease.possible_failures - 1, 0)
    rows.change(state.connection, schema.trials, lease.trial_id, possible_failures=fewer)
    revived = {"state": "active", "ended_at": None, "seconds": None, "message": None}
    until = state.now + timedelta(seconds=lease.lease_seconds)
    rows.change(state.connection, schema.leases, lease.id, expires_at=until, **revived)
    return True


def expire_overdue(database: Database) -> None:
    """End each lease whose time is up or whose worker has left, and mend those dated ahead."""
    with database.read() as connection:
        terms = leases.terms(connection)
    for term in terms:
        if not (_is_over(term, clock.now()) or _lead(term, clock.now()) > _SKEW):
            continue
        with database.write() as connection:
            tasks.lock(connection, term.task_id)
            lease, now = leases.locked(connection, term.id), clock.now()
            if lease.state == "active" and _is_over(lease, now):
                with SearchState(connection, lease.search_id) as state:
                    _end(state, lease)
            elif lease.state == "active" and (lead := _lead(lease, now)) > _SKEW:
                dates = {
                    "started_at": lease.started_at - lead,
                    "expires_at": lease.expires_at - lead,
                }
                rows.change(connection, schema.leases, lease.id, **dates)


def _is_over(lease: LeaseRow | Term, now: datetime) -> bool:
    return lease.expires_at <= now or lease.retired_at is not None


def _last_heard(lease: LeaseRow | Term) -> datetime:
    return lease.expires_at - timedelta(seconds=lease.lease_seconds)


def _lead(lease: LeaseRow | Term, now: datetime) -> timedelta:
    """Positive only if the clock has stepped back since the worker was last heard."""
    return _last_heard(lease) - now


def _end(state: SearchState, lease: LeaseRow) -> None:
    worked = clock.seconds_between(lease.started_at, _last_heard(lease))
    if lease.retired_at:
        requeue(state, lease, "released", worked, "left without a report", unrelated=True)
    else:
        message = f"no heartbeat for {lease.lease_seconds:g} s, so its lease expired"
        requeue(state, lease, "expired", worked, message, unrelated=False)
