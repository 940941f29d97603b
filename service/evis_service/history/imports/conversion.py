"""Turn the files of an import into rollouts. Nothing here touches the database."""

import hashlib
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from evis import tables
from evis.models.imports import ImportOptions, Rows
from evis.models.tasks import ContextSpec, TaskSpec
from evis.tables import ROW, TableError
from evis_service.history import file_format
from evis_service.history.imports import (
    contexts,
    fingerprints,
    optional_columns,
    outcomes,
    task_proposal,
)
from evis_service.history.imports.poses import Axis, find_dimensions, read_configurations
from evis_service.history.imports.sheet import POSES, Sheet, within

# Columns of the converted table that are not stored with a rollout.
_HELPERS = ("print", "position", "outside")


class Job(BaseModel):
    options: ImportOptions
    task: TaskSpec | None
    file: Path
    poses: Path | None = None
    contexts: Path | None = None


class Findings(BaseModel):
    """All that a conversion learns besides the rollouts themselves."""

    task: TaskSpec
    task_is_exported: bool
    is_export: bool
    is_bare_export: bool
    digest: str
    rows: int
    skipped: list[Rows]
    outside: list[Rows]
    columns: dict[str, str]
    marks: dict[str, dict[str, str]]
    exported_contexts: dict[str, ContextSpec]
    tabled_contexts: dict[str, ContextSpec]


def convert(job: Job) -> tuple[pl.DataFrame, Findings]:
    """A compact row for each rollout, which `as_stored` turns into columns of `rollouts`."""
    sheet = Sheet(tables.read_table(job.file, compact=True), job.options)
    all_rows, first_row = sheet.table[ROW], sheet.table.head(1)
    if all_rows.is_empty():
        raise TableError("the file has a header but no rows")
    is_export, exported = optional_columns.is_export(sheet), optional_columns.exported_task(sheet)
    task = job.task or exported
    if job.task and exported:
        _check_same_task(job.task, exported)
    # So that a column which is a dimension is not taken for a field of the same name.
    sheet.dimensions = [axis.name for axis in task.space] if task else []
    _select_rows(sheet, job)

    if task:
        axes = [Axis(axis.name, axis.unit, (axis.low + axis.high) / 2) for axis in task.space]
    else:
        axes = task_proposal.propose_axes(sheet)
    columns = find_dimensions(sheet, axes)
    names = contexts.read_contexts(sheet, verbatim=is_export)
    exported_units = {axis.name: axis.unit for axis in exported.space} if exported else {}
    values = read_configurations(sheet, axes, columns, exported_units)
    completed = outcomes.read_stages(sheet, len(task.stages) if task else None)
    stages = task.stages if task else task_proposal.propose_stages(sheet, completed)
    task = task or task_proposal.propose_task(sheet, axes, values, stages)
    lines = outcomes.read_outcomes(sheet, completed, len(stages))
    extras = optional_columns.read_details(sheet, task.policy, exported=is_export)
    outside = {a.name: ~values[a.name].is_between(a.low, a.high) for a in task.space}

    others = [name for name in first_row.columns if name not in {ROW, *sheet.used}]
    with job.file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    findings = Findings(
        task=task,
        task_is_exported=exported is not None,
        is_export=is_export,
        is_bare_export=first_row.columns == [ROW, *file_format.bare_columns(list(values))],
        digest=digest,
        rows=len(all_rows),
        skipped=sheet.skipped,
        outside=[
            group
            for a in task.space
            for group in sheet.group(outside[a.name], f"{a.name} is not {a.low:g} to {a.high:g}")
        ],
        columns=sheet.found,
        marks={
            "first": fingerprints.marks_of(first_row.select(others), any_order=False),
            "least": fingerprints.marks_of(sheet.table.select(others), any_order=True),
        },
        exported_contexts=contexts.exported_specs(sheet, names),
        tabled_contexts=contexts.tabled_specs(job.contexts) if job.contexts else {},
    )
    positions = all_rows.search_sorted(sheet.table[ROW])
    del sheet  # The file's text, which is most of the memory in use.
    by_row = pl.DataFrame({"context": names, **extras}).with_columns(
        coordinates=pl.DataFrame(values).to_struct(),
        stages_completed=pl.lit(None, pl.Int8) if completed is None else completed.cast(pl.Int8),
        outside=pl.any_horizontal(*outside.values()),
        position=positions,
    )
    return _rollouts(by_row, lines, len(stages)), findings


def as_stored(table: pl.DataFrame) -> pl.DataFrame:
    """For a batch at a time, since text takes several times the memory of numbers."""
    numbers = [column.cast(pl.String) for column in table["coordinates"].struct.unnest()]
    coordinates = pl.format("[{}]", pl.concat_str(numbers, separator=","))
    if "achieved" in table:
        table = table.with_columns(achieved=optional_columns.achieved_as_json(table["achieved"]))
    return table.drop(_HELPERS).with_columns(coordinates=coordinates)


def _check_same_task(task: TaskSpec, exported: TaskSpec) -> None:
    if (task.policy, task.stages) != (exported.policy, exported.stages):
        raise TableError(
            f"this is an export of the policy {exported.policy!r} with the stages "
            f"{exported.stages}, but the task has {task.policy!r} and {task.stages}"
        )


def _select_rows(sheet: Sheet, job: Job) -> None:
    sheet.filter()
    outcomes.skip_unfinished(sheet)
    if sheet.table.is_empty():
        reasons = "; ".join(f"{group.count} where {group.reason}" for group in sheet.skipped)
        raise TableError(f"every row was skipped ({reasons})")
    if job.poses:
        with within(POSES):
            poses = tables.read_table(job.poses, compact=True)
        sheet.join(poses)
    for field in ("task", "policy"):
        _check_only_one(sheet, field)


def _check_only_one(sheet: Sheet, field: str) -> None:
    """History belongs to one task of one policy, so a file of several must not be pooled."""
    column = sheet.field(field)
    if column is None or column == sheet.mapped.get("context"):
        return
    names = sheet.texts(column, required=False).drop_nulls().unique(maintain_order=True)
    if (
        len(names) > 1
        and f"{{{column}}}".casefold() not in (sheet.options.context or "").casefold()
    ):
        raise TableError(
            f"column {column!r} names more than one {field} ({names.head(5).to_list()}): pick one "
            f"with --where {column}=NAME, or add --map {field}= if all belong to this task"
        )


def _rollouts(by_row: pl.DataFrame, lines: pl.DataFrame, stages: int) -> pl.DataFrame:
    index, outcome = lines["index"], pl.col("outcome")
    none_completed = (outcome == "infeasible") | (stages == 1)
    implied = pl.when(outcome == "success").then(stages).when(none_completed).then(0)
    one_each = len(index) == index.n_unique() == by_row.height
    table = (by_row if one_each else by_row[index]).with_columns(
        lines["outcome"].cast(pl.Categorical)
    )
    values = table["coordinates"].struct.unnest().to_dict()
    prints = fingerprints.of_rollouts(table["context"], table["outcome"], values)
    row = index.rle_id()
    sharing = 1 if one_each else index.unique_counts().gather(row)
    return table.with_columns(
        # A row of counts gives the time of all its rollouts together.
        *(pl.col(name) / sharing for name in file_format.TIMINGS if name in table.columns),
        stages_completed=pl.coalesce("stages_completed", implied),
        print=pl.Series(prints),
        # Its place in the file, where a skipped row takes one place and a row of counts several.
        position=pl.col("position") + pl.int_range(pl.len()) - row,
    )
