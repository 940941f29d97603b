"""Store an import in short transactions, hidden until the last, so that no report waits long."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from sqlalchemy import Connection

from evis.logs.identity import MARK
from evis.models.imports import ImportProgress, OnProgress
from evis_service import catalog, clock, refusals
from evis_service.answers import watching
from evis_service.history import bulk_insert
from evis_service.history.imports import undo
from evis_storage import answer_runs, answers, cost_sums, imports, rollouts, rows, schema, tasks
from evis_storage.database import OUTAGES, Database

_BATCH = 20_000
# An import that has been silent for this long belongs to a process that died.
_PATIENCE = timedelta(minutes=5)


def begin(connection: Connection, **record: Any) -> int:
    """Add a hidden import, and return its id."""
    until = clock.now() + _PATIENCE
    return int(rows.add(connection, schema.imports, hidden_until=until, **record))


def save(
    database: Database,
    task_id: int,
    import_id: int,
    table: pl.DataFrame,
    on_progress: OnProgress,
    conclude: Callable[[Connection], None],
) -> None:
    """Write the rollouts. ``conclude`` runs under the task's lock, just before they appear."""
    try:
        sums = _sums(table)
        with database.read() as connection:
            ids = catalog.context_ids(connection, sums)
            before = rollouts.last_id(connection, task_id=task_id)
        last_id = _write(database, task_id, import_id, table, ids, on_progress)
        with database.read() as connection:
            later = {
                answer.id: watching.later_runs(
                    connection, answer, answer_runs.of_import(connection, answer, import_id, before)
                )
                for answer in answers.newest_among(connection, task_id, ids.values())
                if answer.state == "current"
            }
        on_progress(ImportProgress(step="saving"))
        with database.write() as connection:
            conclude(connection)
            _hide_until(connection, import_id, None)
            totals = [cost_sums.History(ids[name], *sums[name]) for name in sums]
            cost_sums.add_history(connection, task_id, totals)
            # A cached history that has read past the hidden rollouts never comes back for them.
            if rollouts.last_id(connection, task_id=task_id) != last_id:
                tasks.outdate_history(connection, task_id)
            for answer_id, runs in later.items():
                answer = answers.get(connection, answer_id) if runs else None
                if answer and answer.state == "current":
                    watching.follow(connection, answer, runs)
    except BaseException:
        # Whatever an outage leaves is deleted later.
        with suppress(*OUTAGES):
            undo.abandon_if_hidden(database, import_id)
        raise
    if table.height > _BATCH:
        with database.read() as connection:
            imports.analyze(connection)


def _write(
    database: Database,
    task_id: int,
    import_id: int,
    table: pl.DataFrame,
    ids: dict[str, int],
    on_progress: OnProgress,
) -> int | None:
    """Returns the last rollout's id, or None if others' rollouts came between the batches."""
    last_id, is_interleaved = 0, False
    for start in range(0, table.height, _BATCH):
        on_progress(ImportProgress(step="storing", done=start, total=table.height))
        batch = _as_stored(table.slice(start, _BATCH), ids)
        insert = bulk_insert.prepared(
            database, batch.with_columns(task_id=task_id, import_id=import_id)
        )
        with database.write() as connection:
            tasks.lock(connection, task_id)
            _hide_until(connection, import_id, clock.now() + _PATIENCE)
            is_interleaved |= start > 0 and rollouts.last_id(connection, task_id=task_id) != last_id
            insert(connection)
            last_id = rollouts.last_id(connection, task_id=task_id)
    return None if is_interleaved else last_id


def _as_stored(batch: pl.DataFrame, ids: dict[str, int]) -> pl.DataFrame:
    names = batch["context"].cast(pl.String)
    own = names.replace_strict({name: ids[name] for name in names.unique()}, return_dtype=pl.Int64)
    numbers = [column.cast(pl.String) for column in batch["coordinates"].struct.unnest()]
    coordinates = pl.format("[{}]", pl.concat_str(numbers, separator=","))
    if "achieved" in batch:
        poses = batch["achieved"].struct.unnest()
        members = [f"{json.dumps(v.name)}:" + pl.lit(v).cast(pl.String) for v in poses]
        inside = pl.concat_str(members, separator=",", ignore_nulls=True).replace("", None)
        batch = batch.with_columns(achieved="{" + inside + "}")
    batch = batch.drop("context", "position", "outside", pl.selectors.starts_with(MARK))
    return batch.with_columns(context_id=own, coordinates=coordinates)


def _hide_until(connection: Connection, import_id: int, moment: datetime | None) -> None:
    if not imports.hide_until(connection, import_id, moment):
        raise refusals.conflict("The import stalled, and was given up. Import the file again.")


def _sums(table: pl.DataFrame) -> dict[str, tuple[int, int, int, float]]:
    """Each context's successes, failures, infeasible starts and seconds."""
    seconds = pl.col("total_seconds").sum() if "total_seconds" in table else pl.lit(0.0)
    counts = [pl.col("outcome").eq(word).sum().alias(word) for word in schema.OUTCOMES]
    return {row[0]: row[1:] for row in table.group_by("context").agg(*counts, seconds).iter_rows()}
