"""Finished results, kept on disk until the service has them."""

import hashlib
import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from evis.client import Client
from evis.errors import EvisError, LeaseLost, NotFound, Refused
from evis.models.workers import Report
from evis_workers.errors import Stopped
from evis_workers.worker.reports import ReportWithVideo, error_report
from evis_workers.worker.retries import retry

log = logging.getLogger(__name__)


class _Entry(BaseModel):
    format: Literal[1] = 1
    lease: str
    report: Report


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class Outbox:
    """One service's folder of unsent reports. Workers may share it, as a repeat is harmless."""

    def __init__(self, client: Client, stop: threading.Event, folder: Path | None = None) -> None:
        self._client = client
        self._stop = stop
        self._folder = (folder or user_state_path("evis") / "outbox") / _digest(client.http.url)

    def deliver(self, lease_id: str, report: Report) -> Report:
        """Send a report, however long the service is away. Returns it as the service took it."""
        entry = _Entry(lease=lease_id, report=report)
        file = self._folder / f"{_digest(lease_id)}.json"
        try:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            draft = file.with_suffix(".part")
            draft.write_text(entry.model_dump_json(), encoding="utf-8")
            draft.replace(file)
        except OSError as error:
            log.warning("This result is kept in memory only: %s", error)
        try:
            taken = self._send(entry, file)
        except Stopped:
            log.warning("The next worker started here will send the result kept in %s", file)
            raise
        if taken is entry.report and isinstance(report, ReportWithVideo):
            try:
                retry(lambda: self._client.upload_video(lease_id, report.video), self._stop)
            except EvisError as error:
                log.warning("The rollout is stored without its video: %s", error)
        return taken

    def flush(self) -> None:
        """Send what earlier workers left behind."""
        for file in sorted(self._folder.glob("*.json")):
            try:
                self._send(_Entry.model_validate_json(file.read_bytes()), file)
            except FileNotFoundError:
                pass  # A neighbour has just sent it.
            except (OSError, ValidationError, Refused) as error:
                log.warning("Left %s unsent: %s", file, error)

    def _send(self, entry: _Entry, file: Path) -> Report:
        """Raises `Refused`, and keeps the file, only if the token may not report."""
        report = entry.report
        try:
            retry(lambda: self._client.report(entry.lease, entry.report), self._stop)
        except (LeaseLost, NotFound) as error:
            report = report.model_copy(update={"message": f"It came too late to count: {error}"})
        except Refused as error:
            if error.status in {401, 403}:
                raise
            report = error_report(f"The service refused a report of {report.outcome}: {error}")
            report.timings = entry.report.timings
            with suppress(EvisError):
                self._client.report(entry.lease, report)
        with suppress(OSError):
            file.unlink()
        return report
