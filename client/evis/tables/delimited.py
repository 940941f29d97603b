"""CSV and TSV: find the separator and the header, then let polars read the rest."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import polars as pl

from evis import limits
from evis.tables import formulas
from evis.tables.table import ROW, Table, TableError, check_size, shown

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), limits.BODY_BYTES))


def read_delimited(content: bytes) -> Table:
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    head = list(islice(_lines(content), 60))
    separator = max(",;\t|", key=lambda separator: _regularity(head, separator))
    names, row, lines = _header(head, separator)
    check_size(content.count(b"\n") - lines - 1, len(names))

    # A header of numbers, with a spare column that catches a row that is too long.
    numbers = [str(index) for index in range(len(names) + 1)]
    body = memoryview(content)[len("".join(head[:lines]).encode()) :]
    try:
        text = f"{separator.join(numbers)}\n".encode() + body
        frame = pl.read_csv(text, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        _check_rows(content, separator, names, row)
        odd = (f"row {n}" for n, line in enumerate(_lines(content), 1) if line.count('"') % 2)
        advice = "put the value in quotes and double the mark"
        place = next(odd, "a row")
        raise TableError(f"{place} has a quotation mark inside a value: {advice}") from error
    if f'{separator} "'.encode() in content:
        frame = frame.select(pl.all().str.replace(r'^ +"([^"]*)" *$', "${1}"))
    frame = _without_fillers(frame.with_row_index(ROW, row + 1), names)
    if frame[numbers[-1]].str.strip_chars().ne("").any() or frame[numbers[-2]].has_nulls():
        _check_rows(content, separator, names, row)
    if b"'" in content:
        frame = frame.with_columns(formulas.unescape(pl.col(pl.String)))
        names = pl.select(formulas.unescape(pl.lit(pl.Series(names)))).to_series().to_list()
    kept = (frame[number].alias(name) for number, name in zip(numbers, names, strict=False) if name)
    return Table(pl.DataFrame([frame[ROW], *kept]))


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _regularity(head: list[str], separator: str) -> tuple[int, bool, int]:
    """How many rows it cuts to one width. Decimal commas cut the header to another."""
    rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    return count, separator == "\t", width


def _header(head: list[str], separator: str) -> tuple[list[str], int, int]:
    """The columns' names, their row, and how many lines have been read by its end."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = [([cell.strip() for cell in row], n, reader.line_num) for n, row in enumerate(reader, 1)]
    # A title, a row of group names and a row of data all hold fewer words than the header.
    names, row, lines = max(rows, key=lambda row: _words(row[0]))
    if not _words(names):
        raise TableError("no header: the first row must name the columns")
    names[0] = names[0].removeprefix("# ")  # As numpy.savetxt writes a header.
    for cells, above, _ in rows[: row - 1]:
        if len(cells) == len(names) > 2 and all(cells) and _words(cells) < len(cells):
            raise TableError(f"row {above} holds data, but the header is below it, in row {row}")
    for name, count in Counter(filter(None, names)).items():
        if count > 1 or name == ROW:
            raise TableError(f"row {row}: two columns are named {shown(name)}: rename one")
    return names, row, lines


def _words(row: list[str]) -> int:
    return sum(1 for cell in row if cell and not _NUMBER.fullmatch(cell))


def _without_fillers(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Drop empty rows, a closing code fence, and the headers of files that were joined."""
    cells = [
        pl.col(name).str.strip_chars(" \t\r\ufeff").fill_null("") for name in frame.columns[1:]
    ]
    suspects = frame.filter(cells[0].is_in(["", "```", names[0]]))
    empty = pl.all_horizontal(cell.is_in(["", "```"]) for cell in cells)
    again = pl.all_horizontal(cell == name for cell, name in zip(cells, names, strict=False))
    fillers = suspects.filter(empty | again)[ROW]
    return frame.filter(~pl.col(ROW).is_in(fillers.implode())) if len(fillers) else frame


def _check_rows(content: bytes, separator: str, names: list[str], header: int) -> None:
    """Name the first row that does not fit the header, which polars does not."""
    width, number = len(names), 0
    least = max(index for index, name in enumerate(names, 1) if name)
    rows = csv.reader(_lines(content), delimiter=separator, skipinitialspace=True)
    try:
        for number, row in islice(enumerate(rows, 1), header, None):
            misfit = not least <= len(row) <= width + 1 or "".join(row[width:]).strip()
            if misfit and "".join(row).strip(" \t`"):
                raise TableError(
                    f"row {number} has {len(row)} values, but the header in row {header} "
                    f"has {width}: look for a missing or extra {separator!r} or quote"
                )
    except csv.Error as error:
        raise TableError(f"row {number + 1}: {error}") from error
