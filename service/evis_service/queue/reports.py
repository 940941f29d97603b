"""A worker's report: check it, store its rollout, count its cost and advance its search."""

from pydantic_core import to_json

from evis.errors import Refused
from evis.models.workers import Receipt, Report
from evis_search.evidence import is_free
from evis_search.history import OUTCOMES, stages_completed
from evis_service import clock, pools, refusals
from evis_service.history.rollouts import observed_columns
from evis_service.queue import features, leases, provenance, retries
from evis_service.searches import collections, stepping
from evis_service.searches.model_cache import ModelCache
from evis_service.searches.state import SearchState, trial_seed
from evis_service.tokens import Caller
from evis_storage import cost_sums, rows, schema, videos
from evis_storage.database import Database
from evis_storage.leases import Assignment, LeaseRow, assignment


def record(
    database: Database, models: ModelCache, lease: LeaseRow, report: Report
) -> tuple[Receipt, int | None]:
    """Apply a report whole, once. Also returns any search that awaits `stepping.catch_up`."""
    with leases.locked(database, lease) as (state, lease):
        reply = _apply(models, state, lease, report)
    if not state.search.is_open:
        models.forget(lease.search_id)
    # Raised only now, since what a refused report cost is committed all the same.
    if isinstance(reply, Refused):
        raise reply
    return reply, lease.search_id if state.search.awaits_step else state.following


def attach_video(database: Database, caller: Caller, lease_id: str, mp4: bytes) -> None:
    lease = leases.find(database, caller, lease_id)
    if lease.state != "reported" or lease.rollout_id is None:
        raise refusals.conflict("Report the rollout's outcome first: a video belongs to a rollout.")
    if mp4[4:8] != b"ftyp":
        raise refusals.invalid("The body is not an MP4 file.")
    with leases.locked(database, lease) as (state, _):
        videos.put(state.connection, lease.rollout_id, mp4)


def _apply(
    models: ModelCache, state: SearchState, lease: LeaseRow, report: Report
) -> Receipt | Refused:
    seconds = report.timings.total
    if seconds is None:
        seconds = clock.seconds_between(lease.started_at, state.now)
    if lease.state in {"reported", "error"}:
        first = lease.outcome if lease.state == "reported" else "error"
        if report.outcome != first:
            return refusals.conflict(f"The lease has ended as {first}, and that stands.")
        return Receipt(rollout=lease.rollout_id if lease.state == "reported" else None)
    if lease.state != "active":
        if lease.state == "expired":
            retries.count_lost(state, lease, seconds - (lease.seconds or 0), 0)
            late = {"state": "late", "seconds": seconds, "message": f"late {report.outcome}"}
            rows.change(state.connection, schema.leases, lease.id, **late)
        return refusals.lease_lost()
    if report.outcome == "error":
        message = report.message or "gave no message"
        retries.requeue(state, lease, "error", seconds, message, unrelated=report.unrelated)
        return Receipt(rollout=None)
    trial = assignment(state.connection, lease.trial_id)
    if mismatch := provenance.mismatch(trial, report.provenance):
        retries.requeue(state, lease, "error", seconds, mismatch, unrelated=True)
        return refusals.conflict(f"The result is not stored: this worker {mismatch}.")

    rollout_id = _store(state, lease, trial, report, seconds)
    _count_cost(state, lease, report.outcome, seconds)
    if lease.is_failing:
        rows.change(state.connection, schema.workers, lease.worker_id, is_failing=False)
    # The search may have been cancelled because its context changed.
    if lease.is_wanted:
        provenance.hold_to(state.connection, lease.task_id, trial, report.provenance)
        if report.features:
            features.adopt(state, report.features)
    if state.search.is_open and state.search.is_collection:
        collections.advance(state, trial.number)
    elif state.search.is_open:
        stepping.step_if_quick(state, models, trial.history_epoch, rollout_id)
    return Receipt(rollout=rollout_id)


def _store(
    state: SearchState, lease: LeaseRow, trial: Assignment, report: Report, seconds: float
) -> int:
    connection, message = state.connection, report.message
    try:
        completed = stages_completed(report.outcome, report.stages_completed, len(trial.stages))
    except ValueError as error:
        # A refusal would have the rollout run again, and so would turn the failure into nothing.
        if report.outcome != "failure":
            raise refusals.invalid(f"The report {error}.") from None
        completed, message = None, f"The report {error}, so its stage is taken as unknown."
    verdict = {"outcome": report.outcome, "stages_completed": completed}
    point = pools.get(connection.engine, trial.pool_id).candidates[trial.candidate]
    rollout_id: int = rows.add(
        connection,
        schema.rollouts,
        **verdict,
        **observed_columns(report) | {"total_seconds": seconds},
        task_id=lease.task_id,
        context_id=trial.context_id,
        search_id=lease.search_id,
        coordinates=to_json(point.tolist()).decode(),
        seed=trial_seed(trial.first_trial_seed, trial.number),
        achieved=report.achieved,
        purpose=lease.purpose,
        source=lease.worker,
        created_at=state.now,
    )
    done = {"state": "done", "rollout_id": rollout_id, **verdict}
    rows.change(connection, schema.trials, lease.trial_id, **done)
    ending = {"ended_at": state.now, "seconds": seconds, "message": message}
    rows.change(connection, schema.leases, lease.id, state="reported", **ending)
    return rollout_id


def _count_cost(state: SearchState, lease: LeaseRow, outcome: str, seconds: float) -> None:
    search, purpose, free = state.search, lease.purpose, is_free(lease.purpose, OUTCOMES[outcome])
    kind = cost_sums.UNPARKED if free else purpose
    cost_sums.add_rollout(state.connection, search, lease.worker, kind, outcome, seconds, state.now)
    search.seconds += seconds
    search.infeasible_rollouts += free
    search.discovery_queries += purpose == "discovery" and not free
    search.qualification_queries += purpose == "qualification"
    search.confirmation_rollouts += purpose == "confirmation"
    search.history_rollouts += purpose == "history"
