"""Find a table's columns and read their cells. Each fault names its row and column."""

import re
import unicodedata
from collections.abc import Mapping

import polars as pl

from evis import limits
from evis.tables.shape import ROW, TableError, column_names, shown

# The "outcome" of a rollout that broke or never ended, which says nothing about the skill.
SKIP = "skip"

_WORDS = {
    "success": "1 true t yes y success succeeded successful pass passed ok",
    "failure": "0 false f no n failure fail failed unsuccessful",
    "infeasible": "infeasible",
    SKIP: "error errored exception crash crashed aborted cancelled canceled interrupted lost "
    "running waiting pending queued unfinished skip skipped",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_ABSENT = ["nan", "na", "n/a", "none", "null"]
_COLUMNS_SHOWN = 40


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


def find_column(table: pl.DataFrame, *names: str) -> str | None:
    """The column with the first of these names that there is, whatever its case and spacing."""
    columns = column_names(table)
    for name in names:
        if name in columns:
            return name
        alike = [column for column in columns if _plain(column) == _plain(name)]
        if len(alike) > 1:
            raise TableError(f"the columns {alike} could each be {shown(name)}: rename one")
        if alike:
            return alike[0]
    return None


def require_column(table: pl.DataFrame, *names: str, advice: str = "") -> str:
    """As `find_column`, but a column that is missing is a `TableError`."""
    if column := find_column(table, *names):
        return column
    columns = column_names(table)
    listed = ", ".join(map(shown, columns[:_COLUMNS_SHOWN]))
    more = ", ..." if len(columns) > _COLUMNS_SHOWN else ""
    raise TableError(f"no column {shown(names[0])} among {listed}{more}{advice and ': ' + advice}")


def refuse(table: pl.DataFrame, column: str, faulty: pl.Series, complaint: str) -> None:
    """Raise a `TableError` for the first row that is ``faulty``, if there is one."""
    rows = faulty.arg_true()
    if len(rows):
        cell = table[column][rows[0]]
        value = shown(cell) if cell and cell.strip() else "an empty cell"
        others = f" ({len(rows):,} rows have this fault)" if len(rows) > 1 else ""
        place = f"row {table[ROW][rows[0]]}, column {shown(column)}"
        raise TableError(f"{place}: {value} {complaint}{others}")


def texts(table: pl.DataFrame, column: str, *, required: bool = True) -> pl.Series:
    """The cells without surrounding space. An empty one is a fault or else null."""
    cells = table[column].str.strip_chars().replace("", None)
    if required:
        refuse(table, column, cells.is_null(), "needs a value")
    return cells


def numbers(table: pl.DataFrame, column: str, *, required: bool = True) -> pl.Series:
    """Finite floats, written with a decimal point or, where that is plain, a decimal comma."""
    values = table[column].cast(pl.Float64, strict=False)
    if values.null_count() > table[column].null_count():
        values = _tidied(table, column).cast(pl.Float64, strict=False)
    if required:
        refuse(table, column, values.is_null(), "is not a number")
    elif values.fill_nan(None).null_count() > table[column].null_count():
        given = texts(table, column, required=False).str.to_lowercase()
        absent = given.is_null() | given.is_in(_ABSENT)
        refuse(table, column, values.is_null() & ~absent, "is not a number")
        values = values.fill_nan(None)
    refuse(table, column, ~values.is_finite(), "is not a finite number")
    refuse(table, column, values.abs() > limits.MAGNITUDE, f"is beyond {limits.MAGNITUDE:g}")
    return values


def _tidied(table: pl.DataFrame, column: str) -> pl.Series:
    cells = texts(table, column, required=False).str.replace("\u2212", "-", literal=True)
    commas = cells.str.contains(r"^[-+]?\d*,\d+([eE][-+]?\d+)?$")
    if commas.any():
        grouped = cells.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$")
        if not (commas & ~grouped).any() or cells.str.contains(r"^[-+]?\d*\.\d").any():
            complaint = "may have a decimal or a thousands comma: write it with a point, or none"
            refuse(table, column, commas, complaint)
    return cells.str.replace(",", ".", literal=True)


def integers(table: pl.DataFrame, column: str, *, required: bool = True) -> pl.Series:
    """Whole numbers from 0 up, exact to 63 bits. 12.0 reads as 12."""
    cells = texts(table, column, required=required)
    # Not three zeros: 1.000 may be a thousand.
    values = cells.str.replace(r"[.,](0{1,2}|0{4,})$", "").cast(pl.Int64, strict=False)
    faulty = values.is_null() & cells.is_not_null()
    if not required:
        faulty &= ~cells.str.to_lowercase().is_in(_ABSENT)
    refuse(table, column, faulty | (values < 0), "is not a whole number from 0 up")
    return values


def outcomes(
    table: pl.DataFrame, column: str, meanings: Mapping[str, str] = {}, advice: str = ""
) -> pl.Series:
    """Each cell as success, failure, infeasible or `SKIP`. ``meanings`` adds to the usual words."""
    read = meanings_of(table[column], meanings)
    complaint = "is not an outcome such as 1, 0, true, false, success, failure, infeasible or error"
    refuse(table, column, read.is_null(), complaint + (advice and f": {advice}"))
    return read


def meanings_of(cells: pl.Series, meanings: Mapping[str, str] = {}) -> pl.Series:
    """As `outcomes`, but null where a cell is no outcome."""
    own = zip(_word(pl.Series(list(meanings), dtype=pl.String)), meanings.values(), strict=True)
    return _word(cells).replace_strict(_MEANINGS | dict(own), default=None, return_dtype=pl.String)


def _word(cells: pl.Series) -> pl.Series:
    plain = cells.fill_null("").str.strip_chars().str.to_lowercase()
    return plain.str.replace(r"^(-?\d+)[.,]0+(e\+?0+)?$", "${1}")
