"""Read how each row's rollouts ended. What broke or never ended is skipped, never a failure."""

import polars as pl

from evis import tables
from evis.models.imports import split_pairs
from evis.tables import SKIP, TableError
from evis.tables.shape import check_size
from evis_service.history.imports.poses import OPTUNA_PREFIXES
from evis_service.history.imports.sheet import Sheet, comparable

_COUNTS = {"successes": "success", "failures": "failure", "infeasible": "infeasible"}
_NO_ERROR = ["0", "false", "no", "none", "null", "nan", "n/a", "na", "ok", "-"]
_ADVICE = "say what it means with --means WORD=success|failure|infeasible|skip, or --success-at"


def _is_from_optuna(sheet: Sheet) -> bool:
    return bool(sheet.find("state")) and any(c.startswith(OPTUNA_PREFIXES) for c in sheet.columns)


def _outcome_column(sheet: Sheet) -> str | None:
    if "successes" in sheet.mapped and "outcome" not in sheet.mapped:
        return None
    return sheet.field(
        "outcome", *(["user_attrs_success", "value"] if _is_from_optuna(sheet) else [])
    )


def _meanings(sheet: Sheet) -> dict[str, str]:
    return dict(split_pairs(sheet.options.means))


def skip_unfinished(sheet: Sheet) -> None:
    """Leave out errors and unfinished runs, before their other cells are read."""
    outcome = _outcome_column(sheet)
    if state := sheet.field("state"):
        words = sheet.texts(state, required=False).str.to_lowercase()
        if _is_from_optuna(sheet):
            sheet.skip(words != "complete", f"{state} is not COMPLETE")
        else:
            skips = tables.meanings_of(words, _meanings(sheet)).eq(SKIP) & words.is_not_null()
            sheet.skip(skips, f"{state} says that the run broke or did not end")
    # To vla-eval, a failure_reason is an exception. To others it is how the skill failed.
    if error := sheet.field("error", *(["failure_reason"] if outcome == "metrics.success" else [])):
        _skip_errors(sheet, error)
    if outcome:
        cells = sheet.texts(outcome, required=False)
        skips = tables.meanings_of(cells, _meanings(sheet)) == SKIP
        sheet.skip(skips, f"{outcome} says that the run broke or did not end")


def _skip_errors(sheet: Sheet, column: str) -> None:
    words = comparable(sheet.texts(column, required=False)).str.to_lowercase()
    if "error" not in sheet.mapped:
        amounts = words.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
        if (amounts != amounts.floor()).any():
            del sheet.found["error"]  # A distance, not a flag.
            return
        advice = f"add --map error={column} to skip such rows, or --map error= to keep them"
        sheet.refuse(column, ~amounts.is_in([0.0, 1.0]), f"may be a code or a distance: {advice}")
    sheet.skip(~words.is_in(_NO_ERROR), f"{column} holds an error")


def read_stages(sheet: Sheet, stages: int | None) -> pl.Series | None:
    """How many stages each row completed. ``stages`` is the task's number of them, if known."""
    if not sheet.options.stage:
        column = sheet.field("stages_completed")
        if column is None:
            return None
        completed = sheet.integers(column, required=False)
        if stages is not None:
            sheet.refuse(column, completed > stages, f"is more than the task's {stages} stages")
        return completed
    columns = [sheet.require(name) for name in sheet.options.stage]
    if stages not in {None, len(columns)}:
        raise TableError(f"--stage names {len(columns)} columns, but the task has {stages} stages")
    sheet.found["stages_completed"] = ", ".join(columns)
    going = pl.repeat(True, sheet.table.height, eager=True)
    completed = pl.zeros(sheet.table.height, pl.Int64, eager=True)
    for column in columns:
        # A stage that was never reached may be left empty.
        words = tables.meanings_of(sheet.texts(column, required=False), _meanings(sheet))
        passed = words.eq_missing("success")
        unclear = going & ~passed & words.ne_missing("failure")
        sheet.refuse(column, unclear, "does not say whether the stage was completed")
        going = going & passed
        completed = completed + going
    return completed


def read_outcomes(sheet: Sheet, completed: pl.Series | None, stages: int) -> pl.DataFrame:
    """A line for each rollout: its `outcome`, and the `index` of its row in the sheet."""
    if column := _outcome_column(sheet):
        if "outcome" not in sheet.mapped and column.lower() == "success" and sheet.field("trials"):
            raise TableError(
                f"does {column!r} count successes out of {sheet.found['trials']!r}? If so add "
                f"--map successes={column}, and if not --map trials="
            )
        outcomes = _outcomes_in(sheet, column)
        if completed is not None:
            _check_stages(sheet, column, outcomes, completed, stages)
    elif column := sheet.field("successes"):
        return _from_counts(sheet, column)
    elif completed is not None and not completed.has_nulls():
        outcomes = (completed == stages).replace_strict({True: "success", False: "failure"})
        sheet.found["outcome"] = "success if every stage was completed"
    else:
        advice = "say where it is with --map outcome=COLUMN"
        outcomes = _outcomes_in(sheet, sheet.require("outcome", advice=advice))
    lines = outcomes.to_frame("outcome").with_row_index("index")
    if column := sheet.field("count"):
        return _repeated(lines.with_columns(count=sheet.integers(column)))
    if "count" not in sheet.mapped and (column := sheet.find("count")) and sheet.is_free(column):
        raise TableError(
            f"is {column!r} the number of rollouts in each row? If so add --map count={column}, "
            "and if not --map count="
        )
    return lines


def _outcomes_in(sheet: Sheet, column: str) -> pl.Series:
    threshold = sheet.options.success_at
    if threshold is None:
        outcomes: pl.Series = sheet.read(tables.outcomes, column, _meanings(sheet), _ADVICE)
    else:
        passed = sheet.numbers(column) >= threshold
        outcomes = passed.replace_strict({True: "success", False: "failure"})
        sheet.found["outcome"] = f"{column}, a success from {threshold:g} up"
    other = sheet.find("success")
    if other and other != column and sheet.is_free(other) and "outcome" not in sheet.mapped:
        said = tables.meanings_of(sheet.texts(other, required=False))
        differs = (said == "success") != (outcomes == "success")
        sheet.refuse(other, differs, f"contradicts {column!r}: choose with --map outcome=")
    if flag := sheet.field("infeasible"):
        words = tables.meanings_of(sheet.texts(flag, required=False).fill_null("0"))
        sheet.refuse(flag, words.is_null(), "is neither true nor false")
        blocked = words == "success"
        sheet.refuse(flag, blocked & (outcomes == "success"), "marks a success as infeasible")
        outcomes = outcomes.set(blocked, "infeasible")
    return outcomes


def _check_stages(
    sheet: Sheet, column: str, outcomes: pl.Series, completed: pl.Series, stages: int
) -> None:
    for outcome, faulty, complaint in (
        ("success", completed < stages, f"though not all {stages} stages were completed"),
        ("failure", completed == stages, f"though all {stages} stages were completed"),
        ("infeasible", completed > 0, "though a stage was completed"),
    ):
        sheet.refuse(column, (outcomes == outcome) & faulty, f"means {outcome}, {complaint}")


def _from_counts(sheet: Sheet, successes: str) -> pl.DataFrame:
    columns = {field: sheet.field(field) for field in _COUNTS}
    counts = {field: sheet.integers(column) for field, column in columns.items() if column}
    for values in counts.values():
        check_size(int(values.cast(pl.Float64).sum()))
    if trials := sheet.field("trials"):
        rest = sheet.integers(trials) - sum(counts.values())
        sheet.refuse(trials, rest < 0, "is less than the outcomes counted in its row")
        counts.setdefault("failures", rest)
    elif "failures" not in counts:
        raise TableError(
            f"{successes!r} counts successes, but out of how many? "
            "Add --map failures=COLUMN or --map trials=COLUMN"
        )
    parts = [
        counts[field].to_frame("count").with_row_index("index").with_columns(outcome=pl.lit(word))
        for field, word in _COUNTS.items()
        if field in counts
    ]
    return _repeated(pl.concat(parts).sort("index", maintain_order=True))


def _repeated(lines: pl.DataFrame) -> pl.DataFrame:
    check_size(int(lines["count"].cast(pl.Float64).sum()))
    copies = pl.int_range(pl.len()).repeat_by("count").explode().drop_nulls()
    return lines.drop("count")[lines.select(copies).to_series()]
