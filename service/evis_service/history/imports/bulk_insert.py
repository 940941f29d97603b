"""Write an import's rollouts by the way that holds each database's lock for the least time."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import polars as pl
from sqlalchemy import Connection

from evis.models.imports import ImportProgress, OnProgress
from evis_service.history.imports.conversion import as_stored
from evis_storage import imports, rollouts

_BATCH = 20_000
_MOMENT = "%Y-%m-%d %H:%M:%S%.6f"


class BulkInsert:
    """Make one before taking the lock, and call `save` under it."""

    def __init__(
        self, connection: Connection, table: pl.DataFrame, at: datetime, on_progress: OnProgress
    ) -> None:
        self._connection, self._on_progress = connection, on_progress
        usual = {"purpose": pl.lit("history", pl.Categorical), "created_at": pl.lit(at)}
        self._table = table.with_columns(**{k: v for k, v in usual.items() if k not in table})
        self._staged = None
        # SQLite copies from table to table faster than it takes rows from Python.
        if connection.dialect.name == "sqlite":
            self._staged = imports.Staging(connection, as_stored(self._table.clear()).columns)
            for batch in self._batches("staging", _MOMENT):
                self._staged.add(batch.rows())
        on_progress(ImportProgress(step="saving"))

    def save(self, task_id: int, import_id: int, context_ids: Mapping[str, int]) -> None:
        if self._staged:
            self._staged.store(task_id, import_id)
            return
        ids = pl.col("context").replace_strict(context_ids, return_dtype=pl.Int64)
        self._table = self._table.with_columns(context_id=ids).drop("context")
        for batch in self._batches("storing", f"{_MOMENT}+00"):
            batch = batch.with_columns(task_id=task_id, import_id=import_id)
            with rollouts.copying(self._connection, batch.columns, "CSV") as copy:
                copy.write(batch.write_csv(include_header=False, quote_style="non_numeric"))

    def _batches(self, step: str, moment: str) -> Iterator[pl.DataFrame]:
        for start in range(0, self._table.height, _BATCH):
            self._on_progress(ImportProgress(step=step, done=start, total=self._table.height))
            batch = as_stored(self._table.slice(start, _BATCH))
            yield batch.with_columns(pl.col("created_at").dt.to_string(moment))
