"""What every format is read into. A fault in a cell is named by its row and column."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import polars as pl

from evis import limits
from evis.errors import EvisError

# The column that holds each row's number in its file, counted as a spreadsheet would.
ROW = "__row__"
ABSENT = ["", "nan", "na", "n/a", "none", "null"]

_MOST = {"rows": 2_000_000, "columns": 2000, "cells": 100_000_000}


class TableError(EvisError):
    """A file that cannot be read as it stands."""


@contextmanager
def within(place: object) -> Iterator[None]:
    """Say in which file a fault lies."""
    try:
        yield
    except TableError as error:
        raise TableError(f"{place}: {error}") from error


def check_size(rows: float, columns: int = 1) -> None:
    for (what, limit), count in zip(_MOST.items(), (rows, columns, rows * columns), strict=True):
        if count > limit:
            raise TableError(f"more than {limit:,} {what}: split the file")


def shown(text: str) -> str:
    """A value from a file, quoted and short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


class Table:
    """``inherited`` are the columns that describe a row's surroundings, and not the row itself."""

    def __init__(self, frame: pl.DataFrame, inherited: Collection[str] = ()) -> None:
        self.frame, self.inherited = frame, set(inherited)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if not name.endswith(ROW)]

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that there is, whatever its case and spacing."""
        for name in names:
            if name in self.frame:
                return name
            alike = [column for column in self.columns if plain(column) == plain(name)]
            if len(alike) > 1:
                raise TableError(f"the columns {alike} could each be {shown(name)}: rename one")
            if alike:
                return alike[0]
        return None

    def require(self, *names: str, advice: str = "") -> str:
        if column := self.find(*names):
            return column
        raise self.missing(names[0], advice)

    def missing(self, name: str, advice: str) -> TableError:
        listed = ", ".join(map(shown, self.columns[:40])) + (", ..." if self.columns[40:] else "")
        return TableError(f"no column {shown(name)} among {listed}{advice and ': ' + advice}")

    def place(self, column: str, index: int) -> str:
        return f"row {self.frame[ROW][index]}, column {shown(column)}"

    def refuse(self, column: str, faulty: pl.Series, complaint: str) -> None:
        """Raise a `TableError` for the first row that is ``faulty``, if there is one."""
        if len(rows := faulty.arg_true()):
            cell = self.cells(column)[rows[0]] or ""
            value = shown(cell) if cell.strip() else "an empty cell"
            others = f" ({len(rows):,} rows have this fault)" if len(rows) > 1 else ""
            raise TableError(f"{self.place(column, rows[0])}: {value} {complaint}{others}")

    def cells(self, column: str) -> pl.Series:
        return self.frame[column].cast(pl.String)

    def texts(self, column: str, *, required: bool = True) -> pl.Series:
        """The cells without surrounding space. An empty one is a fault or else null."""
        cells = self.cells(column).str.strip_chars().replace("", None)
        self.refuse(column, cells.is_null() & required, "needs a value")
        return cells

    def labels(self, column: str, *, required: bool = True) -> pl.Series:
        """As `texts`, with 3.0 as 3, since one tool writes it one way and the next another."""
        return as_labels(self.texts(column, required=required))

    def numbers(self, column: str, *, required: bool = True) -> pl.Series:
        """Finite floats, written with a decimal point or, where that is plain, a decimal comma."""
        # Other types go by way of text, so that a float32's 0.1 stays 0.1.
        given = self.frame[column] if self.frame[column].dtype == pl.Float64 else self.cells(column)
        values = given.cast(pl.Float64, strict=False)
        if values.null_count() > given.null_count():
            values = self._with_points(column).cast(pl.Float64, strict=False)
        values = self._checked(column, values.fill_nan(None), required, "a number")
        self.refuse(column, values.abs() > limits.MAGNITUDE, f"is beyond {limits.MAGNITUDE:g}")
        return values

    def integers(self, column: str, *, required: bool = True) -> pl.Series:
        """Whole numbers from 0 up, exact to 63 bits. 12.0 reads as 12."""
        # Not three zeros: 1.000 may be a thousand.
        cells = self.cells(column).str.strip_chars().str.replace(r"[.,](0{1,2}|0{4,})$", "")
        values = cells.cast(pl.UInt64, strict=False).cast(pl.Int64, strict=False)
        return self._checked(column, values, required, "a whole number from 0 up")

    def _checked(self, column: str, values: pl.Series, required: bool, kind: str) -> pl.Series:
        faulty = values.is_null()
        if faulty.any() and not required:
            faulty &= ~self.cells(column).str.strip_chars().str.to_lowercase().is_in(ABSENT)
        self.refuse(column, faulty, f"is not {kind}")
        return values

    def _with_points(self, column: str) -> pl.Series:
        cells = self.texts(column, required=False).str.replace("\u2212", "-", literal=True)
        commas = cells.str.contains(r"^[-+]?\d*,\d+([eE][-+]?\d+)?$")
        grouped = cells.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$")
        if not (commas & ~grouped).any() or cells.str.contains(r"^[-+]?\d*\.\d").any():
            complaint = "may have a decimal or a thousands comma: write it with a point, or none"
            self.refuse(column, commas, complaint)
        return cells.str.replace(",", ".", literal=True)


def as_labels(cells: pl.Series) -> pl.Series:
    return cells.str.replace(r"^(-?\d+)[.,]0$", "${1}")
