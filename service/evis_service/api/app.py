"""The FastAPI application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from evis.models.base import Problem
from evis_service import costs
from evis_service.api import background as upkeep
from evis_service.api import errors as problems
from evis_service.api.auth import Guard
from evis_service.api.routes import catalog as definitions
from evis_service.api.routes import dashboard, operations, rollouts, searches
from evis_service.api.routes import imports as history_files
from evis_service.api.routes import leases as workers
from evis_service.api.service import Service

_ROUTERS = (
    workers.router,
    searches.router,
    definitions.router,
    rollouts.router,
    history_files.router,
    costs.router,
    operations.router,
    dashboard.router,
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
        lifespan=lambda _: upkeep.running(service),
        responses=_PROBLEMS,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.service = service
    for router in _ROUTERS:
        app.include_router(router)
    problems.install(app)
    app.add_middleware(Guard, service=service)
    _declare_token(app)
    return app


def _declare_token(app: FastAPI) -> None:
    """The guard checks tokens outside the routes, so FastAPI does not know of them."""
    describe = app.openapi

    def with_token() -> dict[str, Any]:
        schema = describe()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        return schema

    app.openapi = with_token  # type: ignore[method-assign]
