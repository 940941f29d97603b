"""What every format is read into: columns of text, and the number of each row in its file."""

import polars as pl

from evis import limits
from evis.errors import EvisError

ROW = "__row__"

MOST_ROWS = 2_000_000
MOST_COLUMNS = 2000
MOST_CELLS = 100_000_000
# An array of up to this many values, such as a pose, becomes a column for each.
LONGEST_ARRAY = 16


class TableError(EvisError):
    """A file that cannot be read as it stands."""


def column_names(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name != ROW]


def check_size(rows: int, columns: int = 1) -> None:
    for count, limit, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > limit:
            raise TableError(f"more than {limit:,} {what}: split the file")


def check_depth(depth: int) -> None:
    if depth > limits.NESTING:
        raise TableError(f"values are nested deeper than {limits.NESTING} levels")


def shown(value: object) -> str:
    """A value from a file, quoted and short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
