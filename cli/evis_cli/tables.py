"""Tables for a terminal."""

from collections.abc import Mapping, Sequence


def table(rows: Sequence[Mapping[str, object]], *, left: int = 1, header: bool = True) -> str:
    """The rows under their keys, with the first ``left`` columns to the left and figures right."""
    from tabulate import tabulate

    sides = ["left" if column < left else "right" for column in range(len(rows[0]) if rows else 0)]
    # Cells stay as given: a context named 007 or 1e3 is no number.
    return tabulate(rows, "keys" if header else (), "plain", disable_numparse=True, colalign=sides)
