"""Read what a log says of a rollout besides where it started and how it ended."""

from collections.abc import Iterator
from typing import TypeVar, get_args

import polars as pl
from pydantic import BaseModel, ValidationError

from evis import limits
from evis.errors import describe
from evis.logs import columns
from evis.logs.sheet import Sheet
from evis.models.base import Purpose
from evis.tables.table import TableError

Model = TypeVar("Model", bound=BaseModel)


def is_export(sheet: Sheet) -> bool:
    if column := sheet.field(columns.FORMAT_COLUMN):
        newer = sheet.integers(column) > columns.FORMAT
        sheet.refuse(column, newer, "is the format of a later EVIS: upgrade to read this export")
    return column is not None


def definitions(sheet: Sheet, field: str, model: type[Model]) -> Iterator[tuple[int, Model]]:
    """The tasks or the contexts that an export describes, each with the index of its row."""
    if column := sheet.field(field):
        cells = sheet.texts(column, required=False)
        for index in cells.is_not_null().arg_true():
            try:
                yield index, model.model_validate_json(cells[index])
            except ValidationError as error:
                fault = describe(error.errors())
                raise TableError(f"{sheet.place(column, index)}: {fault}") from error


def read_details(sheet: Sheet, policy: str, *, exported: bool) -> dict[str, pl.Series]:
    """The optional columns of `rollouts` that the file fills."""
    details = {}
    if column := sheet.field("seed"):
        details["seed"] = sheet.integers(column, required=False)
    for name, field in (columns.TIMINGS | {"total_seconds": "seconds"}).items():
        if column := sheet.field(field):
            details[name] = sheet.numbers(column, required=False)
            sheet.refuse(column, details[name] < 0, "is a negative time")
    for name, field in {"source": "source", **columns.PROVENANCE}.items():
        if column := sheet.field(field):
            text = sheet.cells(column)
            details[name] = text.cast(pl.Categorical)
            too_long = text.str.len_chars() > limits.TEXT_LENGTH
            sheet.refuse(column, too_long, f"is longer than {limits.TEXT_LENGTH} characters")
            sheet.refuse(column, text.str.contains("\0", literal=True), "holds a NUL character")
            if name == "policy":
                sheet.refuse(column, text != policy, f"is not the task's policy, {policy!r}")
    if achieved := [column for column in sheet.columns if column.startswith("achieved.")]:
        if sheet.is_converted:
            raise TableError(
                "the achieved.* columns cannot be converted with the poses: remove them"
            )
        values = {c.removeprefix("achieved."): sheet.numbers(c, required=False) for c in achieved}
        details["achieved"] = pl.DataFrame(values).to_struct()
    if exported:
        why, when, purposes = (
            sheet.require("purpose"),
            sheet.require("created_at"),
            get_args(Purpose),
        )
        sheet.refuse(why, ~sheet.texts(why).is_in(purposes), f"is not among {purposes}")
        moments = sheet.texts(when).str.to_datetime(columns.MOMENT, time_unit="us", strict=False)
        sheet.refuse(when, moments.is_null(), "is not a time such as 2026-01-31T09:30:00.000000Z")
        details |= {"purpose": sheet.texts(why).cast(pl.Categorical), "created_at": moments}
    return details
