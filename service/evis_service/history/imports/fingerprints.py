"""Short digests by which rollouts are known again. They are stored: never change the formula."""

import math
import re
import zlib
from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

Prints = NDArray[np.uint64]

_DATE = re.compile(r"\d+[-/.:]\d+[-/.:]\d+")


def of_rollouts(
    contexts: pl.Series, outcomes: pl.Series, values: Mapping[str, pl.Series]
) -> Prints:
    """The same for the same context, outcome and start, whatever format they were saved in."""
    prints: Prints = np.zeros(len(contexts), np.uint64)
    for words in (contexts, outcomes):
        codes = {word: zlib.crc32(word.encode()) for word in words.unique()}
        prints = mixed(prints, words.replace_strict(codes, return_dtype=pl.UInt64))
    for name in sorted(values):
        # A spreadsheet keeps 15 digits. Adding zero makes -0.0 into 0.0.
        rounded = np.round(values[name].to_numpy(), 9) + 0.0
        prints = mixed(prints, pl.Series(rounded.view(np.uint64)))
    return prints


def mixed(prints: Prints, numbers: pl.Series) -> Prints:
    """The prints with a whole number, or a time, stirred into each."""
    bits = numbers.to_physical().fill_null(0).to_numpy().astype(np.uint64)
    state = (prints ^ bits) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return state ^ (state >> np.uint64(32))


def marks_of(table: pl.DataFrame, *, any_order: bool) -> dict[str, str]:
    """One cell of each column: the first, or with ``any_order`` the least."""
    marks = {}
    for column in table.head(table.height if any_order else 1):
        cells = column.unique().cast(pl.String)
        numbers = cells.cast(pl.Float64, strict=False)
        index = (cells if numbers.null_count() > cells.null_count() else numbers).arg_min()
        if index is not None and cells[index].strip():
            marks[cells.name.casefold()] = cells[index].strip().casefold()[:100]
    return marks


def marks_differ(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    """Whether a column that both files have, such as a time or a run's name, tells them apart."""
    return any(_differ(ours[name], theirs[name]) for name in ours.keys() & theirs.keys())


def _differ(ours: str, theirs: str) -> bool:
    """False where saving a file again could have made one from the other."""
    try:
        a, b = (float(text.replace(",", ".")) for text in (ours, theirs))
    except ValueError:
        if _DATE.match(ours) and re.sub(r"\d", "0", ours) != re.sub(r"\d", "0", theirs):
            return False
        return ours != theirs
    return abs(a - b) > 1e-6 and not math.isclose(a, b, rel_tol=1e-13)
