"""Turn every refusal and outage into a status with one `detail` that names the cause."""

import json
import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from evis.errors import Refused, describe
from evis_storage.database import OUTAGES, Removed

_LONGEST_DETAIL = 2000
# What `as_refusal` takes.
REFUSALS = (Refused, Removed, *OUTAGES)

log = logging.getLogger(__name__)


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    if status in {429, 503}:
        headers = {"Retry-After": "1"}
    body = json.dumps({"detail": detail[:_LONGEST_DETAIL]})
    return Response(body, status, headers, media_type="application/json")


def as_refusal(error: Exception) -> Refused:
    """A refusal as it is, or a 503 for an outage, whose cause only the log is told."""
    if isinstance(error, Refused):
        return error
    if isinstance(error, Removed):
        return Refused(
            "That task or context was removed just now, with the import that made it.", 409
        )
    cause = str(getattr(error, "orig", error)).partition("\n")[0]
    log.error(cause, extra={"action": "database-unavailable"})
    return Refused("The database is down, full or busy. Try again; the log has the cause.", 503)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        if error.status_code == 404 and "route" not in request.scope:
            return problem(404, "EVIS has no such path. A name in it cannot be empty or hold '/'.")
        return problem(error.status_code, error.detail, error.headers)
    if not isinstance(error, RequestValidationError):
        refusal = as_refusal(error)
        return problem(refusal.status, str(refusal))
    if isinstance(error.body, bytes):
        return problem(422, "Send the body as JSON, with Content-Type: application/json.")
    return problem(422, describe(error.errors()) or "The request is not valid.")


def install(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, *REFUSALS):
        app.add_exception_handler(kind, _explain)
