"""Parquet. Structs and short lists become dotted columns, as they do in JSON."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from evis.tables.packing import Pack, stack
from evis.tables.shape import LONGEST_ARRAY, ROW, TableError, check_depth, check_size


def read_parquet(file: Path, pack: Pack) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(file.resolve(), glob=False, hive_partitioning=False)
        # The footer gives the size, so a table that is too large is never unpacked.
        rows = scan.select(pl.len()).collect().item()
        check_size(rows, len(scan.collect_schema()))
        columns = []
        for index in range(len(scan.collect_schema())):
            column = scan.select(pl.nth(index)).collect().to_series()
            for flat in _flatten(column, column.name.strip(), 1):
                columns.append(pack(flat))
                check_size(rows, len(columns))
        return stack([pl.DataFrame(columns).with_row_index(ROW, 1)])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise TableError(f"not a readable Parquet file: {str(error).splitlines()[0]}") from error


def _flatten(column: pl.Series, name: str, depth: int) -> Iterator[pl.Series]:
    check_depth(depth)
    if isinstance(column.dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _flatten(field, f"{name}.{field.name}", depth + 1)
    elif isinstance(column.dtype, pl.Array):
        yield from _flatten(column.arr.to_list(), name, depth)
    elif isinstance(column.dtype, pl.List):
        longest = column.list.len().to_frame().max().item() or 0
        for index in range(longest if longest <= LONGEST_ARRAY else 0):
            member = column.list.get(index, null_on_oob=True)
            yield from _flatten(member, f"{name}.{index}", depth + 1)
    elif isinstance(column.dtype, pl.Duration):
        yield column.dt.total_seconds(fractional=True).alias(name)
    elif column.dtype != pl.Binary:
        yield column.alias(name)
