"""Tell a file's format from its content, and read it."""

import codecs
import math
import re
from pathlib import Path

import polars as pl

from evis import limits
from evis.tables.delimited import read_delimited
from evis.tables.packing import Pack, as_text, packed
from evis.tables.parquet import read_parquet
from evis.tables.records import read_records
from evis.tables.shape import ROW, TableError, column_names, shown

_PACKED = {
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it first",
    b"\xfd7zXZ": "compressed with xz: unpack it first",
    b"BZh9": "compressed with bzip2: unpack it first",
    b"PK\x03\x04": "a workbook or a zip archive: save the sheet as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "a workbook: save the sheet as CSV",
}
_JSON = re.compile(rb'\s*(\{|\[\s*[\[{\]])|.*\n\s*\{\s*"[^"\n]*"\s*:')
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)


def read_table(file: Path | str, *, compact: bool = False) -> pl.DataFrame:
    """A CSV, TSV, JSON, JSON Lines or Parquet file as columns of text.

    The column `ROW` holds each row's number in the file, counted as a spreadsheet would. With
    ``compact``, columns take less memory, and each needs a cast to text before its cells are read.

    Raises:
        TableError: with the cause and, where there is one, the row.
    """
    file = Path(file)
    try:
        if file.stat().st_size > limits.IMPORT_BYTES:
            raise TableError(f"larger than {limits.IMPORT_BYTES:,} bytes: split the file")
        table = _read(file, packed if compact else as_text)
    except OSError as error:
        raise TableError(error.strerror or str(error)) from error
    except UnicodeDecodeError as error:
        raise TableError("the file is not UTF-8 text: save it as UTF-8") from error
    _refuse_summary_row(table)
    return table


def _read(file: Path, pack: Pack) -> pl.DataFrame:
    with file.open("rb") as stream:
        start = stream.read(4096).removeprefix(codecs.BOM_UTF8)
    for magic, advice in _PACKED.items():
        if start.startswith(magic):
            raise TableError(f"the file is {advice}")
    if not start.strip():
        raise TableError("the file is empty")
    if start.startswith(b"PAR1") and not start[4:5].isalnum():
        return read_parquet(file, pack)
    return (read_records if _JSON.match(start) else read_delimited)(file, pack)


def _refuse_summary_row(table: pl.DataFrame) -> None:
    """A row of totals under a table of counts would otherwise read as one more pose."""
    if table.height < 3:
        return
    last = {name: str(table[name][-1]).strip() for name in column_names(table)}
    label = next(filter(_SUMMARY.fullmatch, last.values()), None)
    for name in last if label else ():
        text = as_text(table[name]).str.strip_chars().str.replace(",", ".", literal=True)
        values = text.cast(pl.Float64, strict=False)
        total, above = values[-1], values[:-1].drop_nulls()
        if total and above.n_unique() > 1:
            summaries = (float(above.sum()), float(above.sum()) / len(above))
            if any(math.isclose(total, summary, rel_tol=1e-3) for summary in summaries):
                raise TableError(
                    f"row {table[ROW][-1]} ({shown(label)}) sums up the rows above it: delete it"
                )
