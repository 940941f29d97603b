"""Import a file: all of it, or nothing."""

import hashlib
from pathlib import Path

import polars as pl
from sqlalchemy import Connection

from evis.logs.poses import folded
from evis.logs.reading import Findings
from evis.models.imports import (
    ImportOptions,
    ImportProgress,
    ImportReport,
    ImportSummary,
    OnProgress,
)
from evis.models.tasks import TaskSpec
from evis.tables.table import TableError
from evis_service import catalog, clock, refusals
from evis_service.changes import definitions
from evis_service.history.imports import context_changes, repeats, saving
from evis_service.history.imports.isolation import Job, read_apart
from evis_storage import cost_sums, imports, rows, schema, tasks
from evis_storage.database import Database
from evis_storage.tasks import TaskRow

# What the checks before the lock rely on, or None for a task that does not exist.
Basis = tuple[object, ...] | None


@refusals.again_if_outdated
def import_file(
    database: Database, folder: Path, options: ImportOptions, on_progress: OnProgress
) -> ImportReport:
    """``folder`` holds the files that `PARTS` names. ``on_progress`` may raise to stop."""
    with database.read() as connection:
        task = tasks.named(connection, options.task)
        basis = _basis(connection, task)
    upload = _read(folder, task, options, on_progress)
    new, findings = upload.rollouts, upload.findings
    on_progress(ImportProgress(step="comparing"))
    with database.read() as connection:
        if task and new.height and not options.again:
            new = new.filter(repeats.find_new(connection, task.id, upload))
        changes = context_changes.plan(connection, new, findings)
    summary = _summarize(upload.rollouts, new, findings, len(changes.new))
    report = ImportReport(
        **dict(summary),
        id=None,
        task=options.task,
        name=options.name,
        created_at=clock.now(),
        dry_run=options.dry_run,
        new_task=None if task else findings.task,
    )
    if options.dry_run or not (new.height or changes.new or changes.extended):
        return report

    marks, keys = upload.marks(), repeats.packed_keys(new)
    with database.write() as connection:
        task = _lock(connection, options.task, findings.task, basis)
        unfinished = {"unfinished": {"new_task": basis is None}}
        basis, marks["new_contexts"] = _basis(connection, task), changes.make(connection)
        if not new.height:
            return report
        report.id = import_id = saving.begin(
            connection,
            task_id=task.id,
            name=options.name,
            digest=upload.digest,
            summary=summary.model_dump(),
            marks=marks | unfinished,
            fingerprints=keys,
            created_at=report.created_at,
        )

    def conclude(connection: Connection) -> None:
        _lock(connection, options.task, findings.task, basis)
        rows.change(connection, schema.imports, import_id, marks=marks)

    if not (findings.is_export or "source" in new):
        new = new.with_columns(source=pl.lit(options.name, pl.Categorical))
    if not findings.is_export:
        new = new.with_columns(
            created_at=pl.lit(report.created_at), coordinates=_folded(new, findings)
        )
    saving.save(database, task.id, import_id, new, on_progress, conclude)
    return report


def _read(
    folder: Path, task: TaskRow | None, options: ImportOptions, on_progress: OnProgress
) -> repeats.Upload:
    spec = task and TaskSpec(policy=task.policy, stages=task.stages, space=catalog.space_of(task))
    job, reading = Job(options=options, task=spec), ImportProgress(step="reading")
    try:
        rollouts, findings = read_apart(job, folder, lambda: on_progress(reading))
    except TableError as error:
        raise refusals.invalid(f"{options.name}: {error}. Nothing was stored.") from None
    if options.policy not in {None, findings.task.policy}:
        raise refusals.conflict(
            f"Task {options.task!r} is for the policy {findings.task.policy!r}, not "
            f"{options.policy!r}. Another policy is a new task: give it a new name."
        )
    if not (task or options.policy or options.dry_run or findings.task_is_exported):
        space = ", ".join(f"{a.name} {a.low:g} to {a.high:g}" for a in findings.task.space)
        remedy = f"To create it from this file ({space}), name its policy with --policy."
        raise refusals.unknown("task", options.task, remedy)
    with (folder / "file").open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return repeats.Upload(rollouts, findings, options, digest)


def _basis(connection: Connection, task: TaskRow | None) -> Basis:
    if task is None:
        return None
    last = imports.last(connection, task.id)
    return task.policy, task.stages, task.space, task.history_epoch, last


def _lock(connection: Connection, name: str, spec: TaskSpec, basis: Basis) -> TaskRow:
    if basis is None:
        if tasks.named(connection, name):
            raise refusals.Outdated
        task = definitions.put_task(connection, name, spec, definitions.pool_of(spec, spec.space))
        if imports.last(connection, task.id):
            raise refusals.Outdated
        return task
    task = catalog.locked_task(connection, name)
    if _basis(connection, task) != basis:
        raise refusals.Outdated
    return task


def _folded(table: pl.DataFrame, findings: Findings) -> pl.Series:
    """Only now, so that a run is known again by its pose as logged, whatever the task's range."""
    poses = table["coordinates"].struct
    return pl.DataFrame([folded(poses[a.name], a) for a in findings.task.space]).to_struct()


def _summarize(
    table: pl.DataFrame, new: pl.DataFrame, findings: Findings, new_contexts: int
) -> ImportSummary:
    counts = dict(new["outcome"].value_counts().iter_rows())
    return ImportSummary(
        rows=findings.rows,
        stored=new.height,
        already_stored=table.height - new.height,
        **{name: counts.get(word, 0) for word, name in cost_sums.OUTCOME_COLUMNS.items()},
        contexts=new["context"].n_unique(),
        new_contexts=new_contexts,
        out_of_range=int(new["outside"].sum()),
        skipped=findings.skipped,
        outside=findings.outside,
        columns=findings.columns,
    )
