"""Find what tells one run from another: its time, its id and its seed.

Two logs are compared on the marks that both have. A mark's name says how it is spelt, so that
two spellings of one time never pass for two times.
"""

import re

import polars as pl

from evis.logs.sheet import Sheet
from evis.tables.table import plain

MARK = "mark."
# These marks count microseconds.
INSTANTS = (f"{MARK}time", f"{MARK}epoch")

_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?[-.]\d\d?[-.]\d{4}|\d\d?/\d\d?/\d\d|20\d{6}[-_T]\d{4}"
    r"|(\w{3},? )?(\d\d?[- ][a-z]{3,9}[- ]|[a-z]{3,9} +\d\d?,? (\d\d:\d\d:\d\d )?)\d{4}",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"\d\d?:\d\d")
_EPOCH = re.compile(r"[12]\d{9}(\d{3}){0,3}([.,]\d+)?")
_TIME_NAME = re.compile(r"time|date|stamp|when|(^|[_.])(ts?|at|start|end)$")
# Numbers under these names count from the start of each file, and so name no run.
_RUN_NAMES = ("id", "run", "run_name", "episode_id", "episode_uuid", "trial_id", "job_id")


def read_marks(sheet: Sheet, seeds: pl.Series | None) -> dict[str, pl.Series]:
    """Only a mark that every row has is of use."""
    marks = {**_time(sheet), "seed": seeds}
    named = (column for column in map(sheet.find, _RUN_NAMES) if column)
    if column := sheet.field("run", *(c for c in named if not _first(sheet, c).isdecimal())):
        marks["run"] = sheet.labels(column, required=False)
    return {MARK + name: m for name, m in marks.items() if m is not None and not m.has_nulls()}


def _first(sheet: Sheet, column: str) -> str:
    return str(sheet.frame[column][0]).strip().removesuffix(".0")


def _time(sheet: Sheet) -> dict[str, pl.Series]:
    first = {c: _first(sheet, c) for c in sheet.free_columns() if c not in sheet.joined}
    dates = [c for c, cell in first.items() if _DATE.match(cell)]
    dates.sort(key=lambda column: not _CLOCK.search(first[column]))
    epochs = [c for c in first if _TIME_NAME.search(plain(c)) and _EPOCH.fullmatch(first[c])]
    if not (column := sheet.field("time", *epochs[:1], *dates[:1])):
        return {}
    cells = sheet.texts(column, required=False)
    if cells.has_nulls():
        return {}
    if _EPOCH.fullmatch(cells[0]):
        # In seconds, milliseconds, microseconds or nanoseconds.
        scale = 10.0 ** (16 - len(re.split("[.,]", cells[0])[0]))
        micros = cells.str.replace(",", ".").cast(pl.Float64, strict=False) * scale
        return {"epoch": micros.round().cast(pl.Int64, strict=False)}
    clocks = [c for c, cell in first.items() if _CLOCK.match(cell) and _TIME_NAME.search(plain(c))]
    if clocks and not _CLOCK.search(cells[0]):
        cells = cells + " " + sheet.texts(clocks[0], required=False).fill_null("")
    if re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:", cells[0]):
        moments = cells.str.to_datetime(time_unit="us", time_zone="UTC", strict=False)
        if not moments.has_nulls():
            return {"time": moments.to_physical()}
    spelling = re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", cells[0]))[:40]
    return {f"time as {spelling}": cells.str.to_lowercase().str.replace_all(r"\b0+(\d)", "${1}")}
