"""Read each row's context, and what the files say about those contexts."""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from evis import tables
from evis.errors import describe
from evis.models.base import Name
from evis.models.tasks import ContextSpec
from evis.tables import ROW, TableError
from evis_service.history.file_format import CONTEXT_DEFINITION
from evis_service.history.imports.sheet import Sheet, comparable, within

MOST_CONTEXTS = 100_000

_NAME = TypeAdapter(Name)


def read_contexts(sheet: Sheet, *, verbatim: bool) -> pl.Series:
    """Each row's context."""
    template = sheet.options.context
    if template is None:
        advice = "give one with --context NAME, or build it, as in --context 'kitchen-{layout}'"
        column = sheet.field("context") or sheet.require("context", advice=advice)
        names = sheet.texts(column)
    else:
        sheet.found["context"] = template
        names, column = _fill_in(sheet, template)
    names = names if verbatim else _as_typed(names)
    distinct = names.unique(maintain_order=True)
    if len(distinct) > MOST_CONTEXTS:
        raise TableError(f"more than {MOST_CONTEXTS:,} contexts: is {column!r} the right column?")
    for name in distinct:
        try:
            _NAME.validate_python(name)
        except ValidationError as error:
            fault = describe(error.errors())[:400]
            if not column:
                raise TableError(f"--context: {fault}") from error
            advice = f"; --context '{{{column}}}' turns '/' into '-'" if "/" in name else ""
            sheet.refuse(column, names == name, f"cannot name a context ({fault}{advice})")
    return names.cast(pl.Categorical)


def _as_typed(names: pl.Series) -> pl.Series:
    """Names that look the same are the same, whichever program wrote the accents and spaces."""
    return names.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)


def _fill_in(sheet: Sheet, template: str) -> tuple[pl.Series, str]:
    names, column = pl.repeat("", sheet.table.height, eager=True), ""
    for index, part in enumerate(re.split(r"\{([^{}]*)\}", template)):
        if index % 2 and part == "file" and not sheet.find(part):
            names = names + Path(sheet.options.name).stem
        elif index % 2:
            column = sheet.require(part)
            names = names + comparable(sheet.texts(column)).str.replace_all("/", "-")
        else:
            names = names + part
    return names, column


def exported_specs(sheet: Sheet, names: pl.Series) -> dict[str, ContextSpec]:
    column = sheet.field(CONTEXT_DEFINITION)
    if column is None:
        return {}
    cells = pl.DataFrame(
        {"name": names, "row": sheet.table[ROW], "json": sheet.texts(column, required=False)}
    )
    specs = {}
    for name, row, text in cells.drop_nulls().iter_rows():
        try:
            specs[name] = ContextSpec.model_validate_json(text)
        except ValidationError as error:
            raise TableError(f"row {row}, column {column!r}: {describe(error.errors())}") from error
    return specs


def tabled_specs(file: Path) -> dict[str, ContextSpec]:
    """A table of contexts: their names, their attributes, and a column for each feature."""
    with within("the table of contexts"):
        table = tables.read_table(file)
        key = tables.require_column(table, "context", "name")
        names = _as_typed(tables.texts(table, key))
        tables.refuse(table, key, ~names.is_first_distinct(), "is in an earlier row too")
        if len(names) > MOST_CONTEXTS:
            raise TableError(f"more than {MOST_CONTEXTS:,} contexts")
        fields: list[dict[str, Any]] = [{"attributes": {}, "features": {}} for _ in names]
        for column in tables.column_names(table):
            if column != key:
                _read_column(table, column, fields)
        specs = {}
        for name, row, given in zip(names, table[ROW], fields, strict=True):
            try:
                specs[_NAME.validate_python(name)] = ContextSpec(**given)
            except ValidationError as error:
                raise TableError(f"row {row}: {describe(error.errors())}") from error
        return specs


def _read_column(table: pl.DataFrame, column: str, fields: list[dict[str, Any]]) -> None:
    group, _, key = column.partition(".")
    if group.casefold() != "attributes":
        for given, number in zip(
            fields, tables.numbers(table, column, required=False), strict=True
        ):
            if number is not None:
                given["features"][column.removeprefix("features.")] = number
        return
    cells = tables.texts(table, column, required=False)
    for given, cell in zip(fields, cells, strict=True):
        value = None if cell is None else _json_or_text(cell)
        if key and cell:
            given["attributes"][key] = value
        elif isinstance(value, dict):
            given["attributes"] |= value
        elif cell:
            tables.refuse(table, column, cells == cell, "is not a JSON object")


def _json_or_text(cell: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return cell
