"""JSON and Parquet. Nested keys and short arrays become dotted columns."""

import io
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

import polars as pl
from pydantic_core import from_json

from evis import limits
from evis.tables.documents import rows_of
from evis.tables.table import ROW, Table, TableError, check_size

_LONGEST_ARRAY = 16
_BATCH = 20_000


def read_parquet(content: bytes) -> Table:
    try:
        scan = pl.scan_parquet(content)
        # The footer gives the size, so a table that is too large is never unpacked.
        check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        columns = [flat for c in scan.collect() for flat in _flatten(c, c.name.strip(), 1)]
        return Table(pl.DataFrame(columns).with_row_index(ROW, 1))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise TableError(f"not a readable Parquet file: {str(error).splitlines()[0]}") from error


def _flatten(column: pl.Series, name: str, depth: int) -> Iterator[pl.Series]:
    _check_depth(depth)
    if isinstance(column.dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _flatten(field, f"{name}.{field.name}", depth + 1)
    elif isinstance(column.dtype, pl.List | pl.Array):
        lists = column.cast(pl.List(column.dtype.inner))
        longest = lists.list.len().to_frame().max().item() or 0
        for index in range(longest if longest <= _LONGEST_ARRAY else 0):
            member = lists.list.get(index, null_on_oob=True)
            yield from _flatten(member, f"{name}.{index}", depth + 1)
    elif isinstance(column.dtype, pl.Duration):
        yield column.dt.total_seconds(fractional=True).alias(name)
    elif column.dtype != pl.Binary:
        yield column.alias(name)


def read_json(content: bytes, part: str | None, wanted: Collection[str]) -> Table:
    # Not polars' reader: it refuses the NaN that Python writes and a column of both true and 1,
    # rounds long seeds that stand beside floats, and names no line.
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    lines = ((number, line) for number, line in enumerate(text, 1) if not line.isspace())
    opening = list(islice(lines, 2))
    first = opening[0][1].strip()
    if len(opening) == 2 and first.startswith("{") and not first.endswith(("{", "[", ",")):
        return Table(_frame((n, _parsed(line, f"row {n}")) for n, line in chain(opening, lines)))
    rows = rows_of(_parsed(content, "the file"), part, wanted)
    own, around = (_frame(enumerate((row[side] for row in rows), 1)) for side in (0, 1))
    inherited = [column for column in around if column.name not in own]
    return Table(own.hstack(inherited), [column.name for column in inherited])


def _parsed(text: str | bytes, place: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        cause = str(error).replace("line 1 column", "character")
        raise TableError(f"{place} is not valid JSON: {cause}") from error


def _frame(records: Iterator[tuple[int, Any]]) -> pl.DataFrame:
    parts: list[pl.DataFrame] = []
    names = set()
    while batch := list(islice(records, _BATCH)):
        for number, record in batch:
            if not isinstance(record, dict):
                raise TableError(f"row {number}: expected a JSON object, one for each rollout")
        part = {ROW: pl.Series([number for number, _ in batch], dtype=pl.UInt32)}
        for name, column in _columns("", [record for _, record in batch], 1):
            if part.setdefault(name, column) is not column:
                raise TableError(f"two keys both give the column {name!r}: rename one")
            names.add(name)
            check_size(len(parts) * _BATCH + len(batch), len(names))
        parts.append(pl.DataFrame(part))
    return pl.concat(parts, how="diagonal_relaxed")


def _columns(name: str, values: list[Any], depth: int) -> Iterator[tuple[str, pl.Series]]:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {dict, list}:
        _check_depth(depth)
        members = values if kinds == {dict} and all(values) else list(map(_members, values))
        for key in dict.fromkeys(chain.from_iterable(members)):
            inner = [member.get(key) for member in members]
            yield from _columns(f"{name}.{key}" if name else key.strip(), inner, depth + 1)
    if kinds == {float}:
        yield name, pl.Series(values, dtype=pl.Float64)
    elif kinds <= {str}:
        yield name, pl.Series(values, dtype=pl.String)
    elif kinds - {dict, list}:
        yield name, pl.Series([None if v is None else str(v) for v in values], dtype=pl.String)


def _members(value: Any) -> dict[Any, Any]:
    if isinstance(value, list) and len(value) <= _LONGEST_ARRAY:
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _check_depth(depth: int) -> None:
    if depth > limits.NESTING:
        raise TableError(f"values are nested deeper than {limits.NESTING} levels")
