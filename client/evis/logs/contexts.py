"""Read each row's context, and a table that describes contexts."""

import json
import re
from pathlib import PurePosixPath
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from evis.errors import describe
from evis.logs.sheet import Sheet
from evis.models.base import Name
from evis.models.tasks import ContextSpec
from evis.tables.table import Table, TableError

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")

_MOST_CONTEXTS = 100_000
_NAME = TypeAdapter(Name)


def read_contexts(sheet: Sheet, *, verbatim: bool) -> pl.Series:
    if (template := sheet.options.context) is None:
        advice = "give one with --context NAME, or build it, as in --context 'kitchen-{layout}'"
        column = sheet.field("context") or sheet.require("context", advice=advice)
        names = sheet.texts(column)
    else:
        sheet.found["context"] = template
        names, column = _fill_in(sheet, template)
    names = names if verbatim else _as_typed(names)
    _check_names(sheet, column, names)
    return names.cast(pl.Categorical)


def _as_typed(names: pl.Series) -> pl.Series:
    """Names that look the same are the same, whichever program wrote the accents and spaces."""
    return names.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)


def _fill_in(sheet: Sheet, template: str) -> tuple[pl.Series, str]:
    file = PurePosixPath(sheet.options.name.removesuffix(".gz"))
    of_path = {"file": file.stem, "folder": PurePosixPath(sheet.options.folder).name}
    names, column = pl.repeat("", sheet.frame.height, eager=True), ""
    for index, part in enumerate(PLACEHOLDER.split(template)):
        if not index % 2:
            names += part
        elif of_path.get(part) and not sheet.find(part):
            names += of_path[part]
        else:
            column = sheet.require(part)
            names += sheet.labels(column).str.replace_all("/", "-")
    return names, column


def _check_names(table: Table, column: str, names: pl.Series) -> None:
    distinct = names.unique(maintain_order=True)
    if len(distinct) > _MOST_CONTEXTS:
        raise TableError(f"more than {_MOST_CONTEXTS:,} contexts: is {column!r} the right column?")
    for name in distinct:
        try:
            _NAME.validate_python(name)
        except ValidationError as error:
            fault = describe(error.errors())[:400]
            if not column:
                raise TableError(f"--context: {fault}") from error
            advice = f"; --context '{{{column}}}' turns '/' into '-'" if "/" in name else ""
            table.refuse(column, names == name, f"cannot name a context ({fault}{advice})")


def read_descriptions(table: Table) -> dict[str, ContextSpec]:
    """A table of contexts: their names, their attributes, and a column for each feature."""
    key = table.require("context", "name")
    names = _as_typed(table.texts(key))
    table.refuse(key, ~names.is_first_distinct(), "is in an earlier row too")
    _check_names(table, key, names)
    described = [c for c in table.columns if c.partition(".")[0].casefold() == "attributes"]
    attributes = {column: table.texts(column, required=False).to_list() for column in described}
    features = {
        column.removeprefix("features."): table.numbers(column, required=False).to_list()
        for column in table.columns
        if column not in {key, *described, *table.inherited}
    }
    specs = {}
    for index, name in enumerate(names):
        own: dict[str, Any] = {}
        for column, cells in attributes.items():
            if cells[index]:
                value, inner = _json_or_text(cells[index]), column.partition(".")[2]
                if not (inner or isinstance(value, dict)):
                    raise TableError(f"{table.place(column, index)}: not a JSON object")
                own |= {inner: value} if inner else value
        numbers = {f: cells[index] for f, cells in features.items() if cells[index] is not None}
        try:
            specs[name] = ContextSpec(attributes=own, features=numbers)
        except ValidationError as error:
            raise TableError(f"{table.place(key, index)}: {describe(error.errors())}") from error
    return specs


def _json_or_text(cell: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return cell
