"""Leave out the runs that broke or never ended, so that none of them becomes a failure."""

import re

import polars as pl

from evis.logs.outcomes import outcome_column
from evis.logs.sheet import Sheet
from evis.logs.words import ENDED, SKIP, meanings, own_meanings, words
from evis.tables.table import ABSENT, Table, plain

_STATUS = re.compile(r"status|(^|[_.])state$")
_SAMPLE = 1000


def skip_unfinished(sheet: Sheet) -> None:
    outcome = outcome_column(sheet)
    # To vla-eval, a failure_reason is an exception. To others it is how the skill failed.
    if error := sheet.field("error", *["failure_reason"] * (outcome == "metrics.success")):
        _skip_errors(sheet, error)
    if outcome:
        broke = meanings(sheet, outcome) == SKIP
        sheet.skip(broke, f"{outcome} says that the run broke or did not end")
    if "state" in sheet.mapped:
        statuses = list(filter(None, [sheet.field("state")]))
    else:
        statuses = [c for c in sheet.free_columns() if c != outcome and _is_status(sheet, c)]
    for column in statuses:
        sheet.found["state"] = ", ".join(statuses)
        broke = _broken(sheet, column, outcome)
        sheet.skip(broke, f"{column} says that the run broke or did not end")


def _is_status(sheet: Sheet, column: str) -> bool:
    """By its name if it holds any word of a status, and otherwise by its words alone."""
    if _STATUS.search(plain(column)):
        return meanings(sheet, column, as_status=True).is_in([ENDED, SKIP]).any() or (
            words(sheet.cells(column)).is_in(["fail", "failed", *own_meanings(sheet)]).any()
        )
    first = Sheet(Table(sheet.frame.select(column).head(_SAMPLE)), sheet.options)
    if not (meanings(first, column, as_status=True) == ENDED).any():
        return False
    said = meanings(sheet, column, as_status=True)
    return (said == SKIP).any() and said.null_count() < len(said) / 2


def _broken(sheet: Sheet, column: str, outcome: str | None) -> pl.Series:
    said, cells = meanings(sheet, column, as_status=True), words(sheet.cells(column))
    ended, broke = said.eq_missing(ENDED), said.eq_missing(SKIP)
    if sheet.is_from_optuna and plain(column) == "state":
        return ~ended
    result = meanings(sheet, outcome) if outcome else said.clear(len(said))
    unsettled = ~cells.is_in(list(own_meanings(sheet))) & result.ne_missing("success")
    # FAILED is a job that broke to Ax and MLflow, and a failure of the skill in a lab's own log.
    failed = said.eq_missing("failure") & unsettled
    if (ended & result.eq_missing("failure")).any():
        broke |= failed
    elif outcome:
        broke |= failed & sheet.texts(outcome, required=False).is_null()
    is_of_jobs = ended.any() or not said.eq_missing("success").any()
    unknown = said.is_null() & ~cells.is_in(ABSENT) & unsettled & ended.any()
    advice = "say which with --means WORD=skip or --means WORD=failure, or add --map state="
    complaint = f"may be a run that broke or a failure of the skill: {advice}"
    sheet.refuse(column, (failed & is_of_jobs | unknown) & ~broke, complaint)
    return broke


def _skip_errors(sheet: Sheet, column: str) -> None:
    cells = words(sheet.cells(column))
    if "error" not in sheet.mapped:
        amounts = cells.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
        if (amounts != amounts.floor()).any():
            del sheet.found["error"]  # A distance, not a flag.
            return
        advice = f"add --map error={column} to skip such rows, or --map error= to keep them"
        sheet.refuse(column, ~amounts.is_in([0.0, 1.0]), f"may be a code or a distance: {advice}")
    sheet.skip(~cells.is_in([*ABSENT, "0", "false", "no", "ok", "-"]), f"{column} holds an error")
