"""Receive an import's files, and report its progress while it runs."""

import asyncio
import shutil
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from evis.errors import Refused
from evis.models.imports import PARTS, ImportProgress, ImportReport, OnProgress
from evis_service import refusals
from evis_service.api import errors

_SECONDS_BETWEEN_LINES = 0.2


async def receive(request: Request) -> Path:
    """Save the body, a file or a form of files, in a new folder. The caller removes that."""
    folder = Path(tempfile.mkdtemp(prefix="evis-import-"))
    try:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            await _save_form(request, folder)
        else:
            with (folder / "file").open("wb") as stream:
                async for chunk in request.stream():
                    stream.write(chunk)
        return folder
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, ClientDisconnect):
            raise refusals.invalid("The upload broke off. Nothing was stored.") from None
        if isinstance(error, OSError):
            raise Refused(f"The service has no room for the upload: {error}", 507) from error
        raise


async def _save_form(request: Request, folder: Path) -> None:
    async with request.form(max_files=len(PARTS), max_fields=len(PARTS)) as form:
        for name, part in form.multi_items():
            if name not in PARTS or (folder / name).exists() or not isinstance(part, UploadFile):
                raise refusals.invalid(
                    f"The form takes one file each as {', '.join(PARTS)}, and not this {name!r}. "
                    "Options go in the query."
                )
            with (folder / name).open("wb") as stream:
                await asyncio.to_thread(shutil.copyfileobj, part.file, stream)
    if not (folder / "file").exists():
        raise refusals.invalid("The form has no part named 'file'.")


def stream_progress(start: Callable[[OnProgress], Awaitable[ImportReport]]) -> AsyncIterator[str]:
    """Start an import and give lines of its progress. It is called off if the reader goes away."""
    latest, abandoned = ImportProgress(step="waiting"), threading.Event()

    def on_progress(progress: ImportProgress) -> None:
        nonlocal latest
        if abandoned.is_set():
            raise refusals.conflict("The import was called off.")
        latest = progress

    async def ending() -> ImportProgress:
        try:
            return ImportProgress(step="done", report=await start(on_progress))
        except errors.REFUSALS as error:
            refusal = errors.as_refusal(error)
            return ImportProgress(step="refused", status=refusal.status, detail=str(refusal))

    work = asyncio.create_task(ending())

    async def lines() -> AsyncIterator[str]:
        try:
            while not work.done():
                yield latest.model_dump_json(exclude_none=True) + "\n"
                await asyncio.wait([work], timeout=_SECONDS_BETWEEN_LINES)
            yield work.result().model_dump_json() + "\n"
        finally:
            abandoned.set()

    return lines()
