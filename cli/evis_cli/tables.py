"""Tables for a terminal."""

from collections.abc import Mapping, Sequence


def table(rows: Sequence[Mapping[str, object]], *left: str, header: bool = True) -> str:
    """The rows under their keys, with the first column and those named to the left."""
    from tabulate import tabulate

    keys = list(rows[0]) if rows else []
    sides = ["left" if key in (keys[0], *left) else "right" for key in keys]
    # Cells stay as given: a context named 007 or 1e3 is no number.
    return tabulate(rows, "keys" if header else (), "plain", disable_numparse=True, colalign=sides)
