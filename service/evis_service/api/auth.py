"""What every request must pass before its body is read: token, role and size."""

import logging
import re
import secrets
import time

from fastapi import Response
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evis import limits
from evis.models.tokens import Role
from evis_service import tokens
from evis_service.api.errors import as_refusal, problem
from evis_service.api.service import Service
from evis_storage.database import OUTAGES

# Each is matched against "METHOD path". What is not listed is refused.
# The public pages are the same for every installation: their data comes from calls with a token.
_PUBLIC = re.compile(r"(GET|HEAD) (/healthz|/|/dashboard/.*|/docs(/.*)?|/openapi\.json)")
_PERMITTED: dict[Role, re.Pattern[str]] = {
    "admin": re.compile(r".*", re.DOTALL),
    "read-only": re.compile(r"(GET|HEAD) (?!/v1/tokens).*|POST /v1/sign-ins"),
    "worker": re.compile(
        r"GET /v1/(tasks|contexts)(/[^/]+)?"
        r"|POST /v1/workers(/[^/]+/lease)?"
        r"|DELETE /v1/workers/[^/]+"
        r"|POST /v1/leases/[^/]+/(heartbeat|report|release)"
        r"|PUT /v1/leases/[^/]+/video"
    ),
    # The routes then hold a robot to its own contexts.
    "robot": re.compile(
        r"(GET|POST) /v1/tasks/[^/]+/contexts/[^/]+/initiation"
        r"|POST /v1/tasks/[^/]+/contexts/[^/]+/outcomes"
        r"|GET /v1/searches/[^/]+"
    ),
}
_LARGE_BODIES = {
    re.compile(r"PUT /v1/leases/[^/]+/video"): limits.VIDEO_BYTES,
    re.compile(r"PUT /v1/tasks/[^/]+/contexts/[^/]+/site"): limits.SITE_BYTES,
    re.compile(r"POST /v1/imports"): limits.IMPORT_BYTES,
}
_LONGEST_PATH = 2000
_ALWAYS = [(b"x-content-type-options", b"nosniff")]

log = logging.getLogger(__name__)


class AuthMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service
        self._admin_token = service.settings.admin_token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()

        async def send_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ALWAYS]
                self._log(scope, message["status"], time.perf_counter() - started)
            await send(message)

        call = f"{scope['method']} {scope['path']}"
        headers = dict(scope["headers"])
        limit = next(
            (size for pattern, size in _LARGE_BODIES.items() if pattern.fullmatch(call)),
            limits.BODY_BYTES,
        )
        refusal = await self._check_access(scope, call, headers.get(b"authorization", b""))
        if refusal is None and len(call) > _LONGEST_PATH:
            refusal = problem(414, f"The path is over the limit of {_LONGEST_PATH} characters.")
        # Routing decodes it first, so such a name would be taken for part of another route.
        if refusal is None and b"%2f" in scope["raw_path"].lower():
            refusal = problem(422, "A name cannot hold '/': write '-' or '.' in its place.")
        if refusal is None and int(headers.get(b"content-length", 0)) > limit:
            refusal = problem(413, f"The body is over the limit of {limit // limits.MEBIBYTE} MiB.")
        # A body sent in chunks states no length, so the middleware counts it as it comes.
        respond = refusal or RequestBodyLimitMiddleware(self._app, limit)
        await respond(scope, receive, send_and_log)

    async def _check_access(self, scope: Scope, call: str, header: bytes) -> Response | None:
        if _PUBLIC.fullmatch(call):
            return None
        scheme, _, token = header.partition(b" ")
        caller: tokens.Caller | None = None
        if scheme.lower() == b"bearer" and secrets.compare_digest(token, self._admin_token):
            caller = tokens.Caller("admin", None)
        elif scheme.lower() == b"bearer":
            try:
                known = self._service.database, self._service.settings.admin_token
                caller = await self._service.reading(tokens.look_up, *known, token)
            except OUTAGES as error:
                return problem(503, str(as_refusal(error)))
        if caller is None:
            cause = "The token is not valid" if header else "No token was sent"
            remedy = "Set EVIS_TOKEN, or send Authorization: Bearer TOKEN."
            return problem(401, f"{cause}. {remedy}", {"WWW-Authenticate": "Bearer"})
        if not _PERMITTED[caller.role].fullmatch(call):
            return problem(403, f"A {caller.role} token may not make this call.")
        if caller.sign_in and scope["path"].startswith("/v1/tokens"):
            return problem(403, "A dashboard's sign-in may not manage tokens.")
        scope["evis.caller"] = caller
        return None

    def _log(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's template, never the path or query: they are the caller's text.
        route = f"{scope['method']} {scope['route'].path}" if "route" in scope else "unrouted"
        self._service.metrics.observe(route, status, seconds)
        log.log(
            logging.INFO if status >= 400 else logging.DEBUG,
            route,
            extra={"action": "request", "status": status, "seconds": round(seconds, 4)},
        )
