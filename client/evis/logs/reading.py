"""Turn a log into a table of rollouts."""

from pathlib import Path

import polars as pl
from pydantic import BaseModel

from evis.logs import columns, contexts, details, identity, outcomes, proposal, unfinished
from evis.logs.poses import Axis, folded, read_configurations
from evis.logs.sheet import POSES, Sheet
from evis.models.imports import ImportOptions, Rows, split_pairs
from evis.models.tasks import ContextSpec, TaskSpec
from evis.tables.files import read_table
from evis.tables.table import ROW, Table, TableError, within


class Findings(BaseModel):
    """All that is learned from a log besides its rollouts."""

    task: TaskSpec
    task_is_exported: bool
    is_export: bool
    has_bare_columns: bool
    rows: int
    skipped: list[Rows]
    outside: list[Rows]
    columns: dict[str, str]
    exported_contexts: dict[str, ContextSpec]
    tabled_contexts: dict[str, ContextSpec] = {}


def open_log(file: Path, options: ImportOptions) -> Table:
    mapped = dict(split_pairs(options.map))
    fields = ("outcome", "successes", "stages_completed")
    given = [*filter(None, map(mapped.get, fields)), *options.stage]
    return read_table(file, options.part, given or [n for f in fields for n in columns.FIELDS[f]])


def read_rollouts(
    log: Table, options: ImportOptions, task: TaskSpec | None, poses: Path | None = None
) -> tuple[pl.DataFrame, Findings]:
    """A row for each rollout. Without a task, one is taken from the log or proposed for it.

    The table has the columns of stored rollouts, with `context` a name and `coordinates` a struct.
    It also has the log's marks, each rollout's `position` in the log, and whether it is `outside`.
    """
    if log.frame.is_empty():
        raise TableError("the file has a header but no rows")
    sheet = Sheet(log, options)
    is_export = details.is_export(sheet)
    _, exported = next(details.definitions(sheet, columns.TASK_DEFINITION, TaskSpec), (0, None))
    if task and exported and (task.policy, task.stages) != (exported.policy, exported.stages):
        raise TableError(
            f"this is an export of the policy {exported.policy!r} with the stages "
            f"{exported.stages}, but the task has {task.policy!r} and {task.stages}"
        )
    task = task or exported
    sheet.dimensions = [axis.name for axis in task.space] if task else []
    sheet.filter()
    if not is_export:
        unfinished.skip_unfinished(sheet)
    if poses:
        with within(POSES):
            table = read_table(poses)
        sheet.join(table)
    _check_one_task(sheet)

    axes = [Axis(a.name, a.unit, a.middle) for a in task.space] if task else []
    axes = axes or proposal.propose_axes(sheet)
    units = {axis.name: axis.unit for axis in exported.space} if exported else {}
    values = read_configurations(sheet, axes, units)
    names = contexts.read_contexts(sheet, verbatim=is_export)
    lines, stages = outcomes.read_outcomes(sheet, len(task.stages) if task else None)
    task = task or proposal.propose_task(sheet, axes, values, stages)
    extras = details.read_details(sheet, task.policy, exported=is_export)
    marks = identity.read_marks(sheet, extras.get("seed"))
    outside = {
        f"{a.name} is not {a.low:g} to {a.high:g}": ~a.holds(folded(values[a.name], a))
        for a in task.space
    }
    described = details.definitions(sheet, columns.CONTEXT_DEFINITION, ContextSpec)
    findings = Findings(
        task=task,
        task_is_exported=exported is not None,
        is_export=is_export,
        has_bare_columns=log.columns == columns.bare_columns(list(values)),
        rows=log.frame.height,
        skipped=sheet.skipped,
        outside=[group for why, rows in outside.items() for group in sheet.group(rows, why)],
        exported_contexts={names[index]: spec for index, spec in described},
        columns=sheet.found,
    )
    by_row = pl.DataFrame({"context": names, **extras, **marks}).with_columns(
        coordinates=pl.DataFrame(values).to_struct(),
        outside=pl.any_horizontal(*outside.values()),
        position=log.frame[ROW].search_sorted(sheet.frame[ROW]),
    )
    return _one_for_each(lines, by_row), findings


def _check_one_task(sheet: Sheet) -> None:
    """History belongs to one task of one policy, so a file of several must not be pooled."""
    in_context = [*contexts.PLACEHOLDER.findall(sheet.options.context or "")]
    in_context.append(sheet.mapped.get("context", ""))
    for field in ("task", "policy"):
        if (column := sheet.field(field)) and column not in map(sheet.find, in_context):
            names = sheet.texts(column, required=False).drop_nulls().unique(maintain_order=True)
            if len(names) > 1:
                raise TableError(
                    f"column {column!r} names more than one {field} ({names.head(5).to_list()}): "
                    f"pick one with --where {column}=NAME, or add --map {field}= if all belong to "
                    "this task"
                )


def _one_for_each(lines: pl.DataFrame, by_row: pl.DataFrame) -> pl.DataFrame:
    index, row = lines["index"], lines["index"].rle_id()
    if len(index) == index.n_unique() == by_row.height:
        return by_row.cast({"position": pl.Int64}).hstack(lines.drop("index"))
    sharing = index.unique_counts().gather(row)
    return by_row[index].with_columns(
        # A row of counts gives the time of all its rollouts together, and takes several positions.
        *(pl.col(name) / sharing for name in columns.TIMINGS if name in by_row),
        *lines.drop("index"),
        position=pl.col("position") + pl.int_range(pl.len()) - row,
    )
