"""Read how each row's rollouts ended, and how far they got."""

import polars as pl

from evis import limits
from evis.logs.sheet import Sheet
from evis.logs.words import meanings
from evis.tables.table import TableError, check_size

_COUNTS = {"successes": "success", "failures": "failure", "infeasible": "infeasible"}
_AS_OUTCOME = {True: "success", False: "failure"}


def outcome_column(sheet: Sheet) -> str | None:
    if "successes" in sheet.mapped and "outcome" not in sheet.mapped:
        return None
    return sheet.field("outcome", *["user_attrs_success", "value"] * sheet.is_from_optuna)


def read_outcomes(sheet: Sheet, stages: int | None) -> tuple[pl.DataFrame, int]:
    """A line for each rollout, of its row's `index`, its `outcome` and its `stages_completed`.

    Also returns the number of stages, which is found from the file if it is not given.
    """
    completed = _completed(sheet, stages)
    stages = stages or len(sheet.options.stage) or None
    if column := outcome_column(sheet):
        outcomes = _outcomes_in(sheet, column)
        stages = stages or _most(completed + (outcomes == "failure"))
        for word, faulty, complaint in (
            ("success", completed < stages, f"though not all {stages} stages were completed"),
            ("failure", completed >= stages, f"though all {stages} stages were completed"),
            ("infeasible", completed > 0, "though a stage was completed"),
        ):
            sheet.refuse(column, (outcomes == word) & faulty, f"means {word}, {complaint}")
        counts = _each_row(sheet, outcomes)
    elif column := sheet.field("successes"):
        counts, completed = _counts(sheet, column), completed.clear(len(completed))
    elif completed.has_nulls():
        raise sheet.missing("outcome", "say where it is with --map outcome=COLUMN")
    else:
        sheet.found["outcome"] = "success if every stage was completed"
        stages = stages or _most(completed)
        counts = _each_row(sheet, (completed == stages).replace_strict(_AS_OUTCOME))
    stages, outcome = stages or 1, pl.col("outcome")
    if "count" in counts:
        check_size(counts["count"].cast(pl.Float64).sum())  # type: ignore[arg-type]
        copies = pl.int_range(pl.len()).repeat_by("count").explode().drop_nulls()
        counts = counts.drop("count")[counts.select(copies).to_series()]
    none_completed = (outcome == "infeasible") | (stages == 1)
    implied = pl.when(outcome == "success").then(stages).when(none_completed).then(0)
    progress = pl.coalesce(completed.gather(counts["index"]), implied).cast(pl.Int8)
    return counts.with_columns(outcome.cast(pl.Categorical), stages_completed=progress), stages


def _most(completed: pl.Series) -> int:
    return int(completed.to_frame().max().item() or 1)


def _completed(sheet: Sheet, stages: int | None) -> pl.Series:
    """How many stages each row completed, or null."""
    columns = [sheet.require(name) for name in sheet.options.stage]
    completed = pl.zeros(sheet.frame.height, pl.Int64, eager=True)
    if not columns:
        if not (column := sheet.field("stages_completed")):
            return completed.clear(len(completed))
        completed, most = sheet.integers(column, required=False), stages or limits.STAGES
        sheet.refuse(column, completed > most, f"is more than the task's {most} stages")
        return completed
    if stages not in {None, len(columns)}:
        raise TableError(f"--stage names {len(columns)} columns, but the task has {stages} stages")
    sheet.found["stages_completed"] = ", ".join(columns)
    for index, column in enumerate(columns):
        # A stage that was never reached may be left empty.
        said, is_reached = meanings(sheet, column).fill_null(""), completed == index
        unclear = is_reached & ~said.is_in(["success", "failure"])
        sheet.refuse(column, unclear, "does not say whether the stage was completed")
        completed += is_reached & (said == "success")
    return completed


def _outcomes_in(sheet: Sheet, column: str) -> pl.Series:
    is_chosen, threshold = "outcome" in sheet.mapped, sheet.options.success_at
    if not is_chosen and column.lower() == "success" and (trials := sheet.field("trials")):
        raise TableError(
            f"does {column!r} count successes out of {trials!r}? If so add "
            f"--map successes={column}, and if not --map trials="
        )
    if threshold is None:
        outcomes = meanings(sheet, column)
        complaint = (
            "is not an outcome such as 1, 0, true, false, success, failure, infeasible or error: "
            "say what it means with --means WORD=success|failure|infeasible|skip, or --success-at"
        )
        sheet.refuse(column, outcomes.is_null(), complaint)
    else:
        outcomes = (sheet.numbers(column) >= threshold).replace_strict(_AS_OUTCOME)
        sheet.found["outcome"] = f"{column}, a success from {threshold:g} up"
    other = sheet.find("success")
    if other and other != column and other in sheet.free_columns() and not is_chosen:
        differs = (meanings(sheet, other, usual_only=True) == "success") != (outcomes == "success")
        sheet.refuse(other, differs, f"contradicts {column!r}: choose with --map outcome=")
    if flag := sheet.field("infeasible"):
        said = meanings(sheet, flag, usual_only=True)
        is_given = sheet.texts(flag, required=False).is_not_null()
        sheet.refuse(flag, is_given & said.is_null(), "is neither true nor false")
        blocked = said.eq_missing("success")
        sheet.refuse(flag, blocked & (outcomes == "success"), "marks a success as infeasible")
        outcomes = outcomes.set(blocked, "infeasible")
    return outcomes


def _each_row(sheet: Sheet, outcomes: pl.Series) -> pl.DataFrame:
    lines = outcomes.to_frame("outcome").with_row_index("index")
    if column := sheet.field("count"):
        return lines.with_columns(count=sheet.integers(column))
    if "count" not in sheet.mapped and (column := sheet.find("count")) in sheet.free_columns():
        raise TableError(
            f"is {column!r} the number of rollouts in each row? If so add --map count={column}, "
            "and if not --map count="
        )
    return lines


def _counts(sheet: Sheet, successes: str) -> pl.DataFrame:
    columns = {outcome: sheet.field(field) for field, outcome in _COUNTS.items()}
    counts = {outcome: sheet.integers(column) for outcome, column in columns.items() if column}
    if trials := sheet.field("trials"):
        rest = sheet.integers(trials) - pl.DataFrame(counts).cast(pl.Int128).sum_horizontal()
        sheet.refuse(trials, rest < 0, "is less than the outcomes counted in its row")
        counts.setdefault("failure", rest.cast(pl.Int64))
    elif "failure" not in counts:
        advice = "Add --map failures=COLUMN or --map trials=COLUMN"
        raise TableError(f"{successes!r} counts successes, but out of how many? {advice}")
    wide = pl.DataFrame({word: counts[word] for word in columns if word in counts})
    lines = wide.with_row_index().unpivot(
        index="index", variable_name="outcome", value_name="count"
    )
    return lines.sort("index", maintain_order=True)
