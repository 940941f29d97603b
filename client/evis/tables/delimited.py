"""CSV and TSV: find the separator and the header, then let polars read the rest."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from evis import limits
from evis.tables import formulas
from evis.tables.packing import Pack, stack
from evis.tables.shape import ROW, TableError, check_size, shown

_SEPARATORS = ",;\t|"
_HEAD_LINES = 60
_BLOCK_BYTES = 8 * limits.MEBIBYTE
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), limits.BODY_BYTES))


class _Header(NamedTuple):
    separator: str
    names: list[str]
    row: int
    end: int  # In bytes, a byte-order mark included.


def read_delimited(file: Path, pack: Pack) -> pl.DataFrame:
    header = _find_header(file)
    width = len(header.names)
    names = pl.DataFrame({"name": header.names}).select(formulas.unescape(pl.col("name")))["name"]
    kept = {str(index): name for index, name in enumerate(names) if name}
    parts, rows, doubtful = [], 0, False
    for block in _blocks(file, header):
        try:
            table = _parse(block, header).with_row_index(ROW, header.row + rows + 1)
        except pl.exceptions.PolarsError as error:
            _check_rows(file, header)
            place = _stray_quote(block, header.row + rows + 1)
            raise TableError(
                f"{place} has a quotation mark inside a value: "
                "put the value in quotes and double the mark"
            ) from error
        rows += table.height
        check_size(rows, width)
        table = _without_fillers(table, header)
        too_long = table[str(width)].str.strip_chars().ne("").any()
        doubtful = doubtful or too_long or table[str(width - 1)].has_nulls()
        parts.append(pl.DataFrame([table[ROW], *(pack(table[i].alias(kept[i])) for i in kept)]))
    if doubtful:
        _check_rows(file, header)
    return stack(parts)


def _blocks(file: Path, header: _Header) -> Iterator[bytes]:
    """The text below the header, cut between rows. There is always one block, if only empty."""
    with file.open("rb") as stream:
        if stream.read(header.end).endswith(b"\r"):
            yield stream.read().replace(b"\r", b"\n")
            return
        while True:
            lines = [stream.read(_BLOCK_BYTES) + stream.readline()]
            quotes = lines[0].count(b'"')
            while quotes % 2 and (line := stream.readline()):
                lines.append(line)
                quotes += line.count(b'"')
            yield b"".join(lines)
            if not stream.peek(1):
                return


def _parse(block: bytes, header: _Header) -> pl.DataFrame:
    """Columns named by their number, with a spare one that catches a row that is too long."""
    width = len(header.names)
    check_size(block.count(b"\n") - 1, width)
    # Our own first line also keeps polars from taking the text for a compressed stream.
    numbers = header.separator.join(map(str, range(width + 1))).encode()
    table = pl.read_csv(numbers + b"\n" + block, separator=header.separator, infer_schema=False)
    if f'{header.separator} "'.encode() in block:
        table = table.select(pl.all().str.replace(r'^ +"([^"]*)" *$', "${1}"))
    return table.select(formulas.unescape(pl.all())) if b"'" in block else table


def _rows(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_header(file: Path) -> _Header:
    with file.open(encoding="utf-8", newline="") as stream:
        raw = list(islice(stream, _HEAD_LINES))
    lines = [raw[0].removeprefix("\ufeff"), *raw[1:]]

    def regularity(separator: str) -> tuple[int, bool, int]:
        """How many rows it cuts to one width. Decimal commas cut the header to another."""
        widths = Counter(len(row) for row in _rows(iter(lines), separator) if len(row) > 1)
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
        return count, separator == "\t", width

    separator = max(_SEPARATORS, key=regularity)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    # A title, a row of group names and a row of data all hold fewer words than the header.
    index = max(range(len(head)), key=lambda index: _words(head[index][0]))
    names, last_line = head[index]
    if names:
        names[0] = names[0].removeprefix("# ")  # As numpy.savetxt writes a header.
    if not _words(names):
        raise TableError("no header: the first row must name the columns")
    check_size(0, len(names))
    for number, (row, _) in enumerate(head[:index], 1):
        if len(row) == len(names) > 2 and all(row) and _words(row) < len(row):
            raise TableError(
                f"row {number} holds data, but the header is below it, in row {index + 1}"
            )
    for name, count in Counter(filter(None, names)).items():
        if count > 1 or name == ROW:
            raise TableError(f"row {index + 1}: two columns are named {shown(name)}: rename one")
    return _Header(separator, names, index + 1, len("".join(raw[:last_line]).encode()))


def _words(row: list[str]) -> int:
    return sum(1 for cell in row if cell and not _NUMBER.fullmatch(cell))


def _without_fillers(table: pl.DataFrame, header: _Header) -> pl.DataFrame:
    """Drop empty rows, a closing code fence, and the headers of files that were joined."""
    first = pl.col("0").str.strip_chars().str.strip_prefix("\ufeff").fill_null("")
    suspects = table.filter(first.is_in(["", "```", header.names[0]]))
    cells = [first, *(pl.col(name).str.strip_chars().fill_null("") for name in table.columns[2:])]
    empty = pl.all_horizontal(cell.is_in(["", "```"]) for cell in cells)
    again = pl.all_horizontal(cell == name for cell, name in zip(cells, header.names, strict=False))
    fillers = suspects.filter(empty | again)[ROW]
    return table.filter(~pl.col(ROW).is_in(fillers.implode())) if len(fillers) else table


def _stray_quote(block: bytes, first_row: int) -> str:
    lines = enumerate(block.splitlines(), first_row)
    return next((f"row {number}" for number, line in lines if line.count(b'"') % 2), "a row")


def _check_rows(file: Path, header: _Header) -> None:
    """Name the first row that does not fit the header, which polars does not."""
    width, number = len(header.names), 0
    least = max(index for index, name in enumerate(header.names, 1) if name)
    with file.open(encoding="utf-8-sig", newline="") as stream:
        try:
            for number, row in enumerate(_rows(stream, header.separator), 1):
                if number <= header.row or least <= len(row) <= width:
                    continue
                misfit = len(row) < least or len(row) > width + 1 or "".join(row[width:]).strip()
                if misfit and "".join(row).strip(" \t`"):
                    raise TableError(
                        f"row {number} has {len(row)} values, but the header in row {header.row} "
                        f"has {width}: look for a missing or extra {header.separator!r} or quote"
                    )
        except csv.Error as error:
            raise TableError(f"row {number + 1}: {error}") from error
