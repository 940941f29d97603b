"""What a worker does with its lease: keep it alive, report on it, or hand it back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from pydantic_core import to_json
from sqlalchemy import Connection

from evis.errors import Refused
from evis.models.workers import Heartbeat, Receipt, Report
from evis_search import Prior
from evis_service import clock, refusals
from evis_service.api.service import Service
from evis_service.history import rollouts as history
from evis_service.queue import retries as setbacks
from evis_service.queue.leases import check_holder
from evis_service.searches import collections as collecting
from evis_service.searches import lifecycle as searching
from evis_service.searches.state import Progress, trial_seed
from evis_service.tokens import Caller
from evis_storage import cost_sums, leases, rows, schema, searches, tasks, videos
from evis_storage.database import Record


@dataclass
class NotFitted(Exception):
    """Fitting takes long, so the caller does it elsewhere and reports again."""

    search_id: int


def find(service: Service, caller: Caller, lease_id: str) -> Record:
    with service.database.read() as connection:
        lease = leases.get(connection, lease_id)
    if lease is None:
        raise refusals.unknown("lease", lease_id)
    check_holder(caller, lease)
    return lease


@contextmanager
def _holding(service: Service, lease: Record) -> Iterator[tuple[Progress, Record]]:
    """A transaction on the lease's search, with the lease as it is under the lock."""
    with service.database.write() as connection:
        tasks.lock(connection, lease.task_id)
        lease = leases.locked(connection, lease.id)
        progress = Progress(connection, lease.search_id, clock.now())
        if setbacks.reinstate(progress, lease):
            until = progress.now + timedelta(seconds=lease.lease_seconds)
            leases.extend(connection, lease.id, until)
            lease = leases.locked(connection, lease.id)
        yield progress, lease
        progress.save()


def heartbeat(service: Service, caller: Caller, lease_id: str) -> Heartbeat:
    lease = find(service, caller, lease_id)
    # The usual heartbeat does not take the task's lock, so no search step can delay it.
    with service.database.write() as connection:
        now = clock.now()
        until = now + timedelta(seconds=lease.lease_seconds)
        extended = leases.extend(connection, lease_id, until)
        rows.change(connection, schema.workers, lease.worker_id, last_seen_at=now)
    if not extended:
        with _holding(service, lease) as (_, lease):
            if lease.state != "active":
                raise refusals.lease_lost()
    wanted = lease.status in schema.OPEN_STATUSES or lease.purpose == "confirmation"
    return Heartbeat(expires_at=until, wanted=wanted)


def release(service: Service, caller: Caller, lease_id: str) -> None:
    with _holding(service, find(service, caller, lease_id)) as (progress, lease):
        if lease.state == "active":
            seconds = (progress.now - lease.started_at).total_seconds()
            setbacks.give_up(progress, lease, "released", seconds, "handed the rollout back")


def attach_video(service: Service, caller: Caller, lease_id: str, mp4: bytes) -> None:
    lease = find(service, caller, lease_id)
    if lease.state != "reported":
        raise refusals.conflict("Report the rollout's outcome first: a video belongs to a rollout.")
    if mp4[4:8] != b"ftyp":
        raise refusals.invalid("The body is not an MP4 file.")
    with _holding(service, lease) as (progress, lease):
        videos.put(progress.connection, lease.rollout_id, mp4)


def report(
    service: Service, caller: Caller, lease_id: str, result: Report, prior: Prior | None = None
) -> Receipt:
    """Apply a report whole, once.

    Raises:
        NotFitted: before any change, if the search's prior is needed and not at hand.
    """
    lease = find(service, caller, lease_id)
    if prior is None and lease.status in schema.OPEN_STATUSES and lease.method != searches.COLLECT:
        prior = service.priors.at_hand(lease.search_id)
        if prior is None:
            raise NotFitted(lease.search_id)
    with _holding(service, lease) as (progress, lease):
        answer = _apply(service, progress, lease, result, prior)
    if not progress.is_open:
        service.priors.forget(lease.search_id)
    # Raised only now, since what a refused report cost is committed all the same.
    if isinstance(answer, Refused):
        raise answer
    return answer


def _apply(
    service: Service, progress: Progress, lease: Record, result: Report, prior: Prior | None
) -> Receipt | Refused:
    seconds = result.timings.total
    if seconds is None:
        seconds = max((progress.now - lease.started_at).total_seconds(), 0)
    if lease.state in {"reported", "error"}:
        first = lease.outcome if lease.state == "reported" else "error"
        if result.outcome != first:
            return refusals.conflict(f"The lease has ended as {first}, and that stands.")
        return Receipt(rollout=lease.rollout_id if lease.state == "reported" else None)
    if lease.state != "active":
        if lease.state == "expired":
            setbacks.count_lost(progress, lease, seconds - lease.seconds, 0)
            late = {"state": "late", "seconds": seconds, "message": f"late {result.outcome}"}
            rows.change(progress.connection, schema.leases, lease.id, **late)
        return refusals.lease_lost()
    if result.outcome == "error":
        setbacks.give_up(progress, lease, "error", seconds, result.message or "gave no message")
        return Receipt(rollout=None)
    briefing = leases.briefing(progress.connection, lease.search_id)
    if mismatch := _mismatch(progress.connection, briefing, result):
        setbacks.give_up(progress, lease, "error", seconds, mismatch)
        return refusals.conflict(f"The result is not stored: this worker {mismatch}.")

    rollout_id = _store(service, progress, lease, briefing, result, seconds)
    if progress.is_open and prior is not None:
        searching.advance(progress, service.pools.get(briefing.pool_id), prior)
    elif progress.is_open:
        collecting.advance(progress, lease.number)
    return Receipt(rollout=rollout_id)


def _mismatch(connection: Connection, briefing: Record, result: Report) -> str | None:
    """Why the result is no evidence of this task in this context. The first assets seen stick."""
    policy, assets = result.provenance.policy, result.provenance.assets
    if policy not in {None, briefing.policy}:
        return f"ran the policy {policy!r}, but the task is for {briefing.policy!r}"
    if assets is not None and briefing.assets is None:
        rows.change(connection, schema.contexts, briefing.context_id, assets=assets)
    elif assets not in {None, briefing.assets}:
        return f"used {assets!r} assets, but the context has {briefing.assets!r} ones"
    return None


def _store(
    service: Service,
    progress: Progress,
    lease: Record,
    briefing: Record,
    result: Report,
    seconds: float,
) -> int:
    connection, search, now = progress.connection, progress.search, progress.now
    try:
        completed = history.stages_completed(
            result.outcome, result.stages_completed, len(briefing.stages)
        )
    except ValueError as error:
        raise refusals.invalid(f"The report {error}.") from None
    verdict = {"outcome": result.outcome, "stages_completed": completed}
    point = service.pools.get(search.pool_id).candidates[lease.candidate]
    rollout_id: int = rows.add(
        connection,
        schema.rollouts,
        **verdict,
        **history.observed_columns(result) | {"total_seconds": seconds},
        task_id=search.task_id,
        context_id=search.context_id,
        search_id=search.id,
        coordinates=to_json(point).decode(),
        seed=trial_seed(search.first_trial_seed, lease.number),
        achieved=result.achieved,
        purpose=lease.purpose,
        source=lease.worker,
        created_at=now,
    )
    rows.change(
        connection, schema.trials, lease.trial_id, state="done", rollout_id=rollout_id, **verdict
    )
    ending = {"state": "reported", "ended_at": now, "seconds": seconds, "message": result.message}
    rows.change(connection, schema.leases, lease.id, **ending)
    cost_sums.add_rollout(
        connection, search, lease.worker, lease.purpose, result.outcome, seconds, now
    )
    is_dropped = lease.purpose == "discovery" and result.outcome == "infeasible"
    counter = "infeasible_rollouts" if is_dropped else _COUNTERS[lease.purpose]
    progress.add(seconds=seconds, **{counter: 1})
    return rollout_id


_COUNTERS = {
    "history": "history_rollouts",
    "discovery": "discovery_queries",
    "qualification": "qualification_queries",
    "confirmation": "confirmation_rollouts",
}
