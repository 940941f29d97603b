"""Hold columns of text in a fraction of the memory. A cast to text gives each cell back exactly."""

from collections.abc import Callable, Sequence

import polars as pl

Pack = Callable[[pl.Series], pl.Series]

_SAMPLE = 200


def as_text(column: pl.Series) -> pl.Series:
    return column.cast(pl.String)


def packed(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return column
    column = as_text(column)
    sample = column.drop_nulls().head(_SAMPLE)
    if sample.is_empty():
        return pl.Series(column.name).extend_constant(None, len(column))
    for kind in (pl.Int64, pl.Float64):
        if _survives(sample, kind) and _survives(column, kind):
            return column.cast(kind)
    if column.n_unique() < len(column) / 4:
        return column.cast(pl.Categorical)
    # A copy, since the cells may be views that keep the whole of the file's text alive.
    return column + ""


def _survives(column: pl.Series, kind: type[pl.DataType]) -> bool:
    return as_text(column.cast(kind, strict=False)).equals(column)


def _common(kinds: set[pl.DataType]) -> pl.DataType:
    if not kinds:
        return pl.Categorical()
    return next(iter(kinds)) if len(kinds) == 1 else pl.String()


def stack(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One table from its batches, which may have packed a column in different ways."""
    kinds: dict[str, set[pl.DataType]] = {}
    for part in parts:
        for name, kind in part.schema.items():
            kinds.setdefault(name, set()).update([] if kind == pl.Null else [kind])
    common = {name: _common(seen) for name, seen in kinds.items()}
    alike = [part.cast({name: common[name] for name in part.columns}) for part in parts]
    return pl.concat(alike, how="diagonal")
