"""The FastAPI application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from evis.models.base import Problem
from evis_service.api import background, errors
from evis_service.api.auth import AuthMiddleware
from evis_service.api.routes import (
    answers,
    catalog,
    costs,
    dashboard,
    imports,
    operations,
    queue,
    reference,
    rollouts,
    searches,
    sites,
    voids,
)
from evis_service.api.service import Service

# Routes are tried in order, so the busiest come first.
_ROUTES = (
    queue,
    answers,
    searches,
    catalog,
    sites,
    rollouts,
    imports,
    voids,
    costs,
    operations,
    dashboard,
    reference,
)
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused. Nothing changed, and `detail` says why."},
    503: {"model": Problem, "description": "The database is down or full. Try again."},
}


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="EVIS",
        summary="Find a reliable start for a frozen robot skill in the fewest rollouts.",
        version=version("evis"),
        lifespan=lambda _: background.running(service),
        responses=_PROBLEMS,
        # Relative, so that the reference page's calls keep a proxy's path prefix.
        servers=[{"url": "./"}],
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.service = service
    for routes in _ROUTES:
        app.include_router(routes.router)
    errors.install(app)
    app.add_middleware(AuthMiddleware, service=service)
    _declare_token(app)
    return app


def _declare_token(app: FastAPI) -> None:
    """The middleware checks tokens outside the routes, so FastAPI does not know of them."""
    describe = app.openapi

    def with_token() -> dict[str, Any]:
        schema = describe()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        return schema

    app.openapi = with_token  # type: ignore[method-assign]
