"""Health, metrics and tokens."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from evis.models.base import Name, Page, Reply
from evis.models.tokens import Identity, NewToken, SignIn, Token, TokenRequest
from evis_service import tokens
from evis_service.api.service import CurrentCaller, CurrentService
from evis_storage.tokens import valid

router = APIRouter(tags=["operations"])


class Health(Reply):
    status: Literal["ok"] = "ok"


@router.get("/healthz", openapi_extra={"security": []})
async def health(
    service: CurrentService,
    ready: Annotated[bool, Query(description="Also check that the database takes writes.")] = False,
) -> Health:
    if ready:
        await service.check_ready()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: CurrentService) -> Response:
    """Prometheus metrics."""
    return Response(
        service.metrics.render(service.long_polls.waiting), media_type=CONTENT_TYPE_LATEST
    )


@router.post("/v1/tokens", status_code=201)
def create_token(service: CurrentService, request: TokenRequest) -> NewToken:
    return tokens.create_token(service.database, request)


@router.get("/v1/tokens")
def list_tokens(service: CurrentService) -> Page[Token]:
    with service.database.read() as connection:
        return Page[Token](items=[Token(**row) for row in valid(connection)])


@router.delete("/v1/tokens/{name}", status_code=204)
def revoke_token(service: CurrentService, name: Name) -> None:
    """The token stops working at once, in every service process."""
    tokens.revoke_token(service.database, name)


@router.get("/v1/identity")
def identity(caller: CurrentCaller) -> Identity:
    """The role of the caller's token."""
    return Identity(role=caller.role)


@router.post("/v1/sign-ins", status_code=201)
def sign_in(service: CurrentService, caller: CurrentCaller) -> SignIn:
    """A short-lived stand-in for the caller's token, which cannot manage tokens.

    A lasting token gets one for a link, and that gets one for a browser's session.
    """
    return tokens.sign_in(service.database, service.settings.admin_token, caller)
