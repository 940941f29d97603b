"""Write a task's history, or its contexts, to a file that an import reads back whole."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
from pydantic_core import from_json
from sqlalchemy import Connection

from evis.logs import columns as file_format
from evis.models.imports import ExportFormat
from evis.models.tasks import Task
from evis.tables import formulas
from evis_service import catalog
from evis_service.history import pages as stored
from evis_storage import contexts as stored_contexts
from evis_storage.database import Database

# A spreadsheet breaks a cell of over 32,767 characters in two, wherever that falls.
_INERT = {ord(sign): f"\\u{ord(sign):04x}" for sign in "=@(|;"}


def export_rollouts(
    database: Database,
    name: str,
    contexts: Sequence[str],
    file: Path,
    form: ExportFormat,
    *,
    bare: bool,
) -> None:
    """Scratch files go beside ``file``, so that no more than a page is ever in memory."""
    with database.snapshot() as connection:
        record = catalog.find_task(connection, name)
        task = catalog.show_task(database.engine, record)
        ids = list(catalog.context_ids(connection, contexts).values()) if contexts else None
        columns = stored.CORE + (() if bare else stored.REST)
        pages = stored.pages(
            connection, record.id, task.space, columns, context_ids=ids, with_void=False
        )
        core = file_format.bare_columns([axis.name for axis in task.space])
        parts, filled = [], dict.fromkeys(core)
        for index, page in enumerate(_laid_out(connection, task, pages, bare=bare)):
            filled |= dict.fromkeys(column.name for column in page if column.count())
            part = file.with_name(f"{index}.arrow")
            page.write_ipc(part, compression="lz4")
            parts.append(pl.scan_ipc(part, glob=False))
    table = pl.concat(parts, how="diagonal") if parts else pl.LazyFrame(schema=core)
    order = sorted(table.collect_schema(), key=lambda column: column == file_format.FORMAT_COLUMN)
    _write(table.select(pl.selectors.by_name(*(c for c in order if c in filled))), file, form)


def export_contexts(
    database: Database, name: str, contexts: Sequence[str], file: Path, form: ExportFormat
) -> None:
    with database.snapshot() as connection:
        task = catalog.find_task(connection, name)
        catalog.context_ids(connection, contexts)
        named = stored_contexts.among(connection, "name", set(contexts))
        found = list(named if contexts else stored_contexts.with_rollouts(connection, task.id))
    lines = [
        {
            "context": context.name,
            "attributes": _json(context.attributes) if context.attributes else None,
            **{_feature_column(key): float(value) for key, value in context.features.items()},
        }
        for context in sorted(found, key=lambda context: context.name)
    ]
    table = pl.DataFrame(lines or {"context": []}, infer_schema_length=None)
    _write(pl.LazyFrame([c for c in table if c.count() or c.name == "context"]), file, form)


def _feature_column(name: str) -> str:
    is_plain = name.partition(".")[0].casefold() not in {"context", "attributes", "features"}
    return name if is_plain else f"features.{name}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).translate(_INERT)


def _laid_out(
    connection: Connection, task: Task, pages: Iterator[pl.DataFrame], *, bare: bool
) -> Iterator[pl.DataFrame]:
    dimensions = [axis.name for axis in task.space]
    described: set[str] = set()
    for index, page in enumerate(pages):
        values = page["coordinates"].struct.unnest()
        cells = [page["context"], *values, page["outcome"], page["stages_completed"]]
        columns = dict(zip(file_format.bare_columns(dimensions), cells, strict=True))
        if not bare:
            columns |= _rest(page)
            columns[file_format.CONTEXT_DEFINITION] = _definitions(connection, page, described)
            definition = pl.repeat(None, page.height, dtype=pl.String, eager=True)
            if index == 0:
                definition[0] = _json(task.model_dump(exclude={"name", "learns_from"}))
            columns[file_format.TASK_DEFINITION] = definition
            columns[file_format.FORMAT_COLUMN] = pl.repeat(
                file_format.FORMAT, page.height, eager=True
            )
        yield pl.DataFrame(columns)


def _rest(page: pl.DataFrame) -> dict[str, pl.Series]:
    poses = from_json(f"[{page['achieved'].fill_null('{}').str.join(',').item()}]")
    achieved = {
        f"achieved.{name}": pl.Series([pose.get(name) for pose in poses], dtype=pl.Float64)
        for name in dict.fromkeys(name for pose in poses for name in pose)
    }
    return {
        "seed": page["seed"],
        **achieved,
        **{
            column: page[name]
            for name, column in (file_format.TIMINGS | file_format.PROVENANCE).items()
        },
        "source": page["source"],
        "purpose": page["purpose"],
        "created_at": page["created_at"].dt.to_string(file_format.MOMENT),
    }


def _definitions(connection: Connection, page: pl.DataFrame, described: set[str]) -> pl.Series:
    """The attributes and features of each context, in its first row."""
    fresh = stored_contexts.named(connection, set(page["context"].unique()) - described)
    described.update(fresh)
    texts = {
        name: _json({"attributes": context.attributes, "features": context.features})
        for name, context in fresh.items()
        if context.attributes or context.features
    }
    context = pl.col("context")
    text = context.replace_strict(texts, default=None, return_dtype=pl.String)
    return page.select(pl.when(context.is_first_distinct()).then(text)).to_series()


def _write(table: pl.LazyFrame, file: Path, form: ExportFormat) -> None:
    if form == "parquet":
        table.sink_parquet(file)
    elif form == "jsonl":
        table.sink_ndjson(file)
    else:
        names = table.collect_schema().names()
        safe = pl.select(formulas.escape(pl.lit(pl.Series(names)))).to_series()
        table = table.with_columns(formulas.escape(pl.col(pl.String)))
        table = table.rename(dict(zip(names, safe, strict=True)))
        table.sink_csv(file, separator="\t" if form == "tsv" else ",")
