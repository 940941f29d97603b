"""Receive an import's files, and report its progress while it runs."""

import asyncio
import shutil
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from evis.errors import Refused
from evis.models.base import Problem
from evis.models.imports import ImportProgress, ImportReport
from evis_service import refusals
from evis_service.api import errors as problems
from evis_storage.database import OUTAGES

Tell = Callable[[ImportProgress], None]

PARTS = ("file", "poses", "contexts")
_SECONDS_BETWEEN_LINES = 0.2


class Upload(NamedTuple):
    """The files of one import, in a scratch folder that is its own."""

    folder: Path
    file: Path
    poses: Path | None = None
    contexts: Path | None = None


async def receive(request: Request) -> Upload:
    """Save the body, which is the file itself or a form of files. The caller removes the folder."""
    folder = Path(tempfile.mkdtemp(prefix="evis-import-"))
    try:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            return Upload(folder, **await _save_form(request, folder))
        with (folder / "file").open("wb") as stream:
            async for chunk in request.stream():
                stream.write(chunk)
        return Upload(folder, folder / "file")
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, ClientDisconnect):
            raise refusals.invalid("The upload broke off. Nothing was stored.") from None
        if isinstance(error, OSError):
            raise Refused(f"The service has no room for the upload: {error}", 507) from error
        raise


async def _save_form(request: Request, folder: Path) -> dict[str, Path]:
    saved = {}
    async with request.form(max_files=len(PARTS), max_fields=len(PARTS)) as form:
        for name, part in form.multi_items():
            if name not in PARTS or name in saved or not isinstance(part, UploadFile):
                raise refusals.invalid(
                    f"The form takes one file each as {', '.join(PARTS)}, and not this {name!r}. "
                    "Options go in the query."
                )
            saved[name] = folder / name
            with saved[name].open("wb") as stream:
                await asyncio.to_thread(shutil.copyfileobj, part.file, stream)
    if "file" not in saved:
        raise refusals.invalid("The form has no part named 'file'.")
    return saved


def narrate(start: Callable[[Tell], Awaitable[ImportReport]]) -> AsyncIterator[str]:
    """Start an import and give lines of its progress. It is called off if the reader goes away."""
    latest, abandoned = ImportProgress(step="waiting"), threading.Event()

    def tell(progress: ImportProgress) -> None:
        nonlocal latest
        if abandoned.is_set():
            raise refusals.conflict("The import was called off.")
        latest = progress

    async def ending() -> ImportProgress:
        try:
            return ImportProgress(step="done", report=await start(tell))
        except Refused as error:
            return ImportProgress(step="refused", status=error.status, detail=str(error))
        except OUTAGES as error:
            reply = problems.outage(error)
            detail = Problem.model_validate_json(bytes(reply.body)).detail
            return ImportProgress(step="refused", status=reply.status_code, detail=detail)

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
