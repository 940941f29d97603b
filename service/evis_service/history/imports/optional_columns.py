"""Read what a file says of a rollout besides where it started and how it ended."""

import json
from typing import get_args

import polars as pl
from pydantic import ValidationError

from evis import limits
from evis.errors import describe
from evis.models.base import Purpose
from evis.models.tasks import TaskSpec
from evis.tables import ROW, TableError
from evis_service.history import file_format
from evis_service.history.imports.sheet import Sheet


def is_export(sheet: Sheet) -> bool:
    column = sheet.field(file_format.FORMAT_COLUMN)
    if column:
        newer = sheet.integers(column) > file_format.FORMAT
        sheet.refuse(column, newer, "is the format of a later EVIS: upgrade to read this export")
    return column is not None


def exported_task(sheet: Sheet) -> TaskSpec | None:
    """The task that the file was exported from."""
    column = sheet.field(file_format.TASK_DEFINITION)
    if column is None:
        return None
    given = pl.DataFrame([sheet.table[ROW], sheet.texts(column, required=False)]).drop_nulls()
    try:
        return TaskSpec.model_validate_json(given[column][0]) if len(given) else None
    except ValidationError as error:
        place = f"row {given[ROW][0]}, column {column!r}"
        raise TableError(f"{place}: {describe(error.errors())}") from error


def read_details(sheet: Sheet, policy: str, *, exported: bool) -> dict[str, pl.Series]:
    """The optional columns of `rollouts` that the file fills."""
    details = {}
    if column := sheet.field("seed"):
        details["seed"] = sheet.integers(column, required=False)
    for name, field in (file_format.TIMINGS | {"total_seconds": "seconds"}).items():
        if column := sheet.field(field):
            details[name] = sheet.numbers(column, required=False)
            sheet.refuse(column, details[name] < 0, "is a negative time")
    for name, field in {"source": "source", **file_format.PROVENANCE}.items():
        if column := sheet.field(field):
            text = sheet.read(pl.DataFrame.get_column, column)
            details[name] = text.cast(pl.Categorical)
            too_long = text.str.len_chars() > limits.TEXT_LENGTH
            sheet.refuse(column, too_long, f"is longer than {limits.TEXT_LENGTH} characters")
            sheet.refuse(column, text.str.contains("\0", literal=True), "holds a NUL character")
            if name == "policy":
                sheet.refuse(column, text != policy, f"is not the task's policy, {policy!r}")
    if (achieved := _achieved(sheet)) is not None:
        details["achieved"] = achieved
    return details | (_history_of(sheet) if exported else {})


def _achieved(sheet: Sheet) -> pl.Series | None:
    """Where the robot really started."""
    names = [c.removeprefix("achieved.") for c in sheet.columns if c.startswith("achieved.")]
    if not names:
        return None
    if sheet.converted:
        raise TableError("the achieved.* columns cannot be converted with the poses: remove them")
    values = {name: sheet.numbers(f"achieved.{name}", required=False) for name in names}
    return pl.DataFrame(values).to_struct()


def achieved_as_json(poses: pl.Series) -> pl.Expr:
    members = [f"{json.dumps(v.name)}:" + pl.lit(v).cast(pl.String) for v in poses.struct.unnest()]
    return "{" + pl.concat_str(members, separator=",", ignore_nulls=True).replace("", None) + "}"


def _history_of(sheet: Sheet) -> dict[str, pl.Series]:
    """Why and when an exported rollout ran."""
    purpose, time = sheet.require("purpose"), sheet.require("created_at")
    purposes = sheet.texts(purpose)
    sheet.refuse(purpose, ~purposes.is_in(get_args(Purpose)), f"is not among {get_args(Purpose)}")
    moments = sheet.texts(time).str.to_datetime(file_format.MOMENT, time_unit="us", strict=False)
    sheet.refuse(time, moments.is_null(), "is not a time such as 2026-01-31T09:30:00.000000Z")
    return {"purpose": purposes.cast(pl.Categorical), "created_at": moments}
