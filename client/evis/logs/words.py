"""What the words in a column of outcomes or of statuses mean."""

import polars as pl

from evis.logs.sheet import Sheet
from evis.models.imports import split_pairs

# The "outcome" of a run that broke or never ended, which says nothing about the skill.
SKIP = "skip"
# A status that says only that the run came to its end.
ENDED = "ended"

_WORDS = {
    "success": "1 true t yes y success succeeded successful pass passed ok",
    "failure": "0 false f no n failure fail failed unsuccessful",
    "infeasible": "infeasible",
    SKIP: "error errored exception crash crashed aborted cancelled canceled interrupted lost "
    "running waiting pending queued unfinished skip skipped abandoned killed preempted pruned "
    "stale staged candidate scheduled paused early_stopped incomplete in_progress",
}
_OUTCOMES = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_STATUSES = _OUTCOMES | dict.fromkeys(
    ["complete", "completed", "done", "finished", "terminated", "ok"], ENDED
)


def meanings(
    sheet: Sheet, column: str, *, as_status: bool = False, usual_only: bool = False
) -> pl.Series:
    """What each cell means, by the user's `means` or else by the usual words. Null if neither."""
    known = (_STATUSES if as_status else _OUTCOMES) | ({} if usual_only else own_meanings(sheet))
    return words(sheet.cells(column)).replace_strict(known, default=None, return_dtype=pl.String)


def own_meanings(sheet: Sheet) -> dict[str, str]:
    given = dict(split_pairs(sheet.options.means))
    return dict(zip(words(pl.Series(list(given), dtype=pl.String)), given.values(), strict=True))


def words(cells: pl.Series) -> pl.Series:
    """In lower case, with 1.0 as 1 and TrialStatus.RUNNING as running."""
    plain = cells.fill_null("").str.strip_chars().str.to_lowercase()
    return plain.str.replace(r"^(-?\d+)[.,]0+(?:e\+?0+)?$|^[a-z]+\.([a-z_]+)$", "${1}${2}")
