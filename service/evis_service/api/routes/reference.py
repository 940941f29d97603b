"""The API's reference page. It needs no other host, and works under any path prefix."""

from importlib.metadata import distribution
from typing import Literal

from fastapi import APIRouter
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, Response

router = APIRouter(include_in_schema=False)


@router.get("/docs")
def page() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="EVIS API",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="dashboard/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get("/docs/{name}")
def asset(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> Response:
    file = distribution("fastapi-offline").locate_file(f"fastapi_offline/static/{name}")
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return FileResponse(str(file), media_type=kind)
