"""Tell a file's format from its content, and read it."""

import codecs
import gzip
import math
import re
import zlib
from collections.abc import Collection
from pathlib import Path

import polars as pl

from evis import limits
from evis.tables.delimited import read_delimited
from evis.tables.nested import read_json, read_parquet
from evis.tables.table import ROW, Table, TableError, plain, shown

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHERWISE_COMPRESSED = (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9")
_JSON = re.compile(rb'\s*(\{|\[\s*[\[{\]])|.*\n\s*\{\s*"[^"\n]*"\s*:')
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)


def read_table(file: Path | str, part: str | None = None, wanted: Collection[str] = ()) -> Table:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or a workbook, with or without gzip.

    Args:
        part: The workbook's sheet, or the key in a JSON document, that holds the rows.
        wanted: Names of columns. Without ``part``, the list in a document that has one is read.
    """
    try:
        table = _read(_content(Path(file)), part, wanted)
    except UnicodeDecodeError as error:
        raise TableError("the file is not UTF-8 text: save it as UTF-8") from error
    _refuse_summary_row(table)
    return table


def _content(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            source = gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
            content = source.read(limits.IMPORT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"cannot be read: {error}") from error
    if len(content) > limits.IMPORT_BYTES:
        raise TableError(f"more than {limits.IMPORT_BYTES:,} bytes: split the file")
    return content.removeprefix(codecs.BOM_UTF8)


def _read(content: bytes, part: str | None, wanted: Collection[str]) -> Table:
    if not content or content.isspace():
        raise TableError("the file is empty")
    if content.startswith(_OTHERWISE_COMPRESSED):
        raise TableError("the file is compressed, and not with gzip: unpack it first")
    if content.startswith(_WORKBOOK):
        return read_delimited(_sheet_as_text(content, part))
    if _JSON.match(content[:4096]):
        return read_json(content, part, wanted)
    if part:
        raise TableError("--part is for a workbook or a JSON document, and this is neither")
    is_parquet = content.startswith(b"PAR1") and not content[4:5].isalnum()
    return read_parquet(content) if is_parquet else read_delimited(content)


def _sheet_as_text(content: bytes, part: str | None) -> bytes:
    """As tab-separated text, so that titles and empty rows are treated as they are there."""
    import fastexcel

    try:
        sheets = pl.read_excel(
            content,
            sheet_id=0,
            has_header=False,
            infer_schema_length=0,
            drop_empty_rows=False,
            raise_if_empty=False,
            read_options={"skip_rows": 0},
        )
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise TableError("not a readable workbook: if it is a zip archive, unpack it") from error
    filled = [name for name, sheet in sheets.items() if sheet.height]
    chosen = [name for name in filled if not part or plain(name) == plain(part)]
    if len(chosen) != 1:
        raise TableError(f"the sheets with rows are {filled}: choose one with --part SHEET")
    return sheets[chosen[0]].write_csv(include_header=False, separator="\t").encode()


def _refuse_summary_row(table: Table) -> None:
    """A row of totals under a table of counts would otherwise read as one more pose."""
    last = table.frame.row(-1) if table.frame.height > 2 else ()
    label = next(filter(_SUMMARY.fullmatch, (str(cell).strip() for cell in last)), "")
    for name in table.columns if label else ():
        text = table.cells(name).str.strip_chars().str.replace(",", ".", literal=True)
        values = text.cast(pl.Float64, strict=False)
        total, above = values[-1], values[:-1].drop_nulls()
        if total and above.n_unique() > 1:
            summaries = (float(above.sum()), float(above.sum()) / len(above))
            if any(math.isclose(total, summary, rel_tol=1e-3) for summary in summaries):
                row = table.frame[ROW][-1]
                raise TableError(f"row {row} ({shown(label)}) sums up the rows above it: delete it")
