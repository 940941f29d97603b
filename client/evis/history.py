"""The client's calls that import history from files and export it to them."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast, get_args

import urllib3
from pydantic import ValidationError

from evis import limits
from evis.errors import EvisError, Unavailable, describe
from evis.models.base import Page
from evis.models.imports import (
    ExportFormat,
    Import,
    ImportOptions,
    ImportProgress,
    ImportReport,
    OnProgress,
)
from evis.transport import Transport, path, refusal

# An import says nothing while it holds the lock, nor an export until its file is written.
_TIMEOUT_SECONDS = 900


class HistoryCalls:
    http: Transport

    def import_file(
        self,
        file: Path | str,
        task: str,
        *,
        poses: Path | str | None = None,
        contexts: Path | str | None = None,
        on_progress: OnProgress = lambda progress: None,
        **options: Any,
    ) -> ImportReport:
        """Import history, all or nothing. The options are the fields of `ImportOptions`.

        ``poses`` is a table to join to the file, and ``contexts`` one that describes contexts.
        """
        path_parts = (
            Path(file).name,
            Path(file).parent.resolve().as_posix()[-limits.TEXT_LENGTH :],
        )
        name, folder = (part.encode(errors="replace").decode() for part in path_parts)
        try:
            asked = ImportOptions(
                **{"name": name, "folder": folder, **options, "task": task, "progress": True}
            )
        except ValidationError as error:
            raise EvisError(describe(error.errors())) from error
        given = {"file": file, "poses": poses, "contexts": contexts}
        boundary = secrets.token_hex(16)
        with ExitStack() as stack:
            stack.enter_context(_naming_faults())
            files = {k: stack.enter_context(Path(f).open("rb")) for k, f in given.items() if f}
            size = sum(Path(file).stat().st_size for file in given.values() if file)
            if size > limits.IMPORT_BYTES:
                raise EvisError(f"{name} is larger than {limits.IMPORT_BYTES:,} bytes: split it")
            reply = self._with_long_timeout().send(
                "POST",
                path("imports"),
                cast(IO[bytes], _form(files, size, boundary, on_progress)),
                asked.model_dump(exclude_defaults=True),
                content_type=f"multipart/form-data; boundary={boundary}",
                stream=True,
            )
            stack.callback(reply.close)
            for line in reply:
                progress = ImportProgress.model_validate_json(line)
                if progress.report:
                    return progress.report
                if progress.status:
                    raise refusal(progress.status, progress.detail or "")
                on_progress(progress)
        raise Unavailable("The service stopped answering. Importing the file again is safe.")

    def imports(self, task: str | None = None) -> Iterator[Import]:
        """Imports, oldest first."""
        return self.http.items(Page[Import], "imports", task=task)

    def undo_import(self, import_id: int) -> Import:
        """Remove the rollouts that an import stored."""
        return self._with_long_timeout().call(Import, "DELETE", path("imports", import_id))

    def export(
        self,
        task: str,
        file: Path | str | IO[bytes],
        format: ExportFormat | None = None,
        *,
        contexts: Sequence[str] = (),
        bare: bool = False,
    ) -> None:
        """Write a task's rollouts, by default in the format that the file's name asks for.

        ``bare`` keeps only the context, the dimensions, the outcome and the stages completed.
        """
        query = {"task": task, "context": list(contexts), "bare": bare}
        self._download(path("export"), query, file, format)

    def export_contexts(
        self,
        task: str,
        file: Path | str | IO[bytes],
        format: ExportFormat | None = None,
        *,
        contexts: Sequence[str] = (),
    ) -> None:
        """Write the attributes and features of the contexts in which a task has run."""
        query = {"task": task, "context": list(contexts)}
        self._download(path("export", "contexts"), query, file, format)

    def _with_long_timeout(self) -> Transport:
        timeout = max(self.http.timeout, _TIMEOUT_SECONDS)
        return Transport(self.http.url, self.http.token, timeout)

    def _download(
        self,
        address: str,
        query: Mapping[str, Any],
        file: Path | str | IO[bytes],
        format: ExportFormat | None,
    ) -> None:
        with _naming_faults(), ExitStack() as stack:
            if isinstance(file, Path | str):
                format = format or _format_of(Path(file))
                file = stack.enter_context(_replacing(Path(file)))
            query = {**query, "format": format}
            reply = self._with_long_timeout().send("GET", address, query=query, stream=True)
            stack.callback(reply.close)
            file.writelines(reply.stream(limits.MEBIBYTE))


def _form(
    files: Mapping[str, IO[bytes]], size: int, boundary: str, on_progress: OnProgress
) -> Iterator[bytes]:
    """A multipart body, made as it is sent."""
    sent = 0
    for field, stream in files.items():
        disposition = f'Content-Disposition: form-data; name="{field}"; filename="{field}"'
        yield f"--{boundary}\r\n{disposition}\r\n\r\n".encode()
        while chunk := stream.read(limits.MEBIBYTE):
            yield chunk
            sent += len(chunk)
            on_progress(ImportProgress(step="sending", done=sent, total=size))
        yield b"\r\n"
    yield f"--{boundary}--\r\n".encode()


def _format_of(file: Path) -> ExportFormat:
    suffix = file.suffix.lower().removeprefix(".").replace("ndjson", "jsonl")
    if suffix not in get_args(ExportFormat):
        choices = ", ".join(f".{name}" for name in get_args(ExportFormat))
        raise EvisError(f"End the name {file.name!r} in one of {choices}, or give the format.")
    return cast(ExportFormat, suffix)


@contextmanager
def _replacing(file: Path) -> Iterator[IO[bytes]]:
    """A stream that takes the file's place only once it is whole."""
    if file.exists() and not file.is_file():
        with file.open("wb") as device:
            yield device
        return
    file = file.resolve()
    partial = file.with_name(f"{file.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _naming_faults() -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        raise Unavailable("The connection to EVIS broke. Trying again is safe.") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        raise EvisError(str(error)) from error
