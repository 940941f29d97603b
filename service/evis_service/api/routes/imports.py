"""The routes of import and export. They load polars on first use, so the service starts sooner."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from evis import limits
from evis.models.base import Name, Page
from evis.models.imports import PARTS, ExportFormat, Import, ImportOptions, ImportReport, OnProgress
from evis_service import catalog
from evis_service.api import uploads
from evis_service.api.routes.parameters import BINARY, Cursor, Limit, RowId, next_cursor
from evis_service.api.service import CurrentService, ThreadPool
from evis_service.history.imports import undo
from evis_storage import imports

router = APIRouter(prefix="/v1", tags=["history"])

# One of each at a time, which bounds the memory that they take together.
_importing = ThreadPool("importing", 1)
_exporting = ThreadPool("exporting", 1)

_MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}
_A_FILE: dict[int | str, dict[str, Any]] = {
    200: {"content": {t: {} for t in _MEDIA_TYPES.values()}}
}
_FORM = {"type": "object", "required": ["file"], "properties": dict.fromkeys(PARTS, BINARY)}
_UPLOAD = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": BINARY},
        "multipart/form-data": {"schema": _FORM},
    },
}

Contexts = Annotated[list[Name], Query(max_length=1000, description="All when left out.")]


@router.post(
    "/imports",
    status_code=201,
    response_model=ImportReport,
    responses={
        200: {
            "model": ImportReport,
            "description": "Nothing was stored, or `progress` was asked for.",
            "content": {"application/jsonl": {}},
        }
    },
    openapi_extra={"requestBody": _UPLOAD},
)
async def import_file(
    service: CurrentService, request: Request, options: Annotated[ImportOptions, Query()]
) -> Response:
    """Import CSV, TSV, JSON, Parquet or a workbook, with or without gzip: all of it, or nothing.

    The body is the file, or a form with `file` and optionally the tables `poses` and `contexts`.
    """
    folder = await uploads.receive(request)

    def run(on_progress: OnProgress) -> ImportReport:
        try:
            from evis_service.history.imports import importing

            return importing.import_file(service.database, folder, options, on_progress)
        finally:
            shutil.rmtree(folder)

    if options.progress:
        lines = uploads.stream_progress(lambda on_progress: _importing(run, on_progress))
        return StreamingResponse(lines, media_type="application/jsonl")
    report = await _importing(run, lambda progress: None)
    status = 200 if report.id is None else 201
    return Response(report.model_dump_json(), status, media_type="application/json")


@router.get("/imports")
def list_imports(
    service: CurrentService, task: Name | None = None, cursor: Cursor = 0, limit: Limit = 1000
) -> Page[Import]:
    """Imports, oldest first."""
    with service.database.read() as connection:
        task_id = catalog.filters(connection, task)["task_id"]
        rows = imports.page(connection, task_id, cursor, limit + 1)
    items = [undo.show(row) for row in rows[:limit]]
    return Page[Import](items=items, next=next_cursor([row.id for row in rows], limit))


@router.get("/imports/{import_id:int}")
def get_import(service: CurrentService, import_id: RowId) -> Import:
    with service.database.read() as connection:
        return undo.show(undo.find(connection, import_id))


@router.delete("/imports/{import_id:int}")
def undo_import(service: CurrentService, import_id: RowId) -> Import:
    """Remove the rollouts that an import stored."""
    return undo.undo(service.database, import_id)


@router.get("/export", response_class=Response, responses=_A_FILE)
async def export_rollouts(
    service: CurrentService,
    task: Name,
    format: ExportFormat = "csv",
    context: Contexts = [],  # noqa: B006
    bare: bool = False,
) -> Response:
    """A task's rollouts. `bare` keeps only context, dimensions, outcome and stages_completed."""

    def write(file: Path) -> None:
        from evis_service.history import export

        export.export_rollouts(service.database, task, context, file, format, bare=bare)

    return await _exporting(_download, f"rollouts.{format}", write)


@router.get("/export/contexts", response_class=Response, responses=_A_FILE)
async def export_contexts(
    service: CurrentService,
    task: Name,
    format: ExportFormat = "csv",
    context: Contexts = [],  # noqa: B006
) -> Response:
    """The attributes and features of the contexts in which a task has run."""

    def write(file: Path) -> None:
        from evis_service.history import export

        export.export_contexts(service.database, task, context, file, format)

    return await _exporting(_download, f"contexts.{format}", write)


def _download(name: str, write: Callable[[Path], None]) -> Response:
    """The file is whole before its first byte is sent, so a fault cannot pass for its end."""
    with tempfile.TemporaryDirectory(prefix="evis-export-", ignore_cleanup_errors=True) as folder:
        file = Path(folder, name)
        write(file)
        size = file.stat().st_size
        # Open, it outlives its folder, and it is gone once closed however the download ends.
        stream = file.open("rb")

    def chunks() -> Iterator[bytes]:
        with stream:
            yield from iter(lambda: stream.read(limits.MEBIBYTE), b"")

    headers = {"Content-Length": str(size), "Content-Disposition": f"attachment; filename={name}"}
    return StreamingResponse(chunks(), headers=headers, media_type=_MEDIA_TYPES[file.suffix[1:]])
