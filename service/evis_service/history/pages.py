"""A task's stored rollouts as tables, a page at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from sqlalchemy import Connection

from evis.logs.columns import PROVENANCE, TIMINGS
from evis.models.tasks import Dimension
from evis_storage import imports

_PAGE = 20_000
_TYPES: dict[str, type[pl.DataType]] = dict.fromkeys(TIMINGS, pl.Float64)
_TYPES |= dict.fromkeys(("id", "stages_completed", "seed"), pl.Int64)

CORE = ("context", "coordinates", "outcome", "stages_completed")
REST = ("seed", "achieved", *TIMINGS, *PROVENANCE, "source", "purpose", "created_at")


def pages(
    connection: Connection,
    task_id: int,
    space: Sequence[Dimension],
    columns: Sequence[str],
    **filters: Any,
) -> Iterator[pl.DataFrame]:
    """These columns of the rollouts in the order stored, with `coordinates` as a struct."""
    numbers = pl.col("coordinates").str.strip_chars("[]").str.split(",").list
    point = {a.name: numbers.get(i).str.strip_chars().cast(pl.Float64) for i, a in enumerate(space)}
    after = 0
    while rows := imports.rollouts_page(connection, task_id, columns, after, _PAGE, **filters):
        after = rows[-1][0]
        cells = zip(("id", *columns), zip(*rows, strict=True), strict=True)
        page = pl.DataFrame([pl.Series(n, values, _TYPES.get(n, pl.String)) for n, values in cells])
        if "created_at" in columns:
            moment = pl.col("created_at").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us")
            page = page.with_columns(moment)
        yield page.drop("id").with_columns(
            coordinates=pl.struct(v.alias(n) for n, v in point.items())
        )
