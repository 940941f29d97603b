"""Serves the dashboard's files. They hold no data, so they need no token."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse, Response

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).parents[2] / "dashboard" / "static"
# Named here because a system's own table can be wrong, and browsers then refuse a module.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
# Plotly writes empty <style> elements and attributes, and then fills them through the DOM.
_EMPTY_STYLE = "'unsafe-hashes' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    f"style-src 'self' {_EMPTY_STYLE}",
    "connect-src 'self'",
    "img-src 'self'",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Frame-Options": "DENY",
}


@cache
def _files() -> dict[str, Path]:
    bundle = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    files = (*_STATIC.iterdir(), bundle)
    return {file.name: file for file in files if file.suffix in _MEDIA_TYPES}


@router.get("/")
def page(request: Request) -> Response:
    return asset("index.html", request)


@router.get("/dashboard/{name}")
def asset(name: str, request: Request) -> Response:
    if (file := _files().get(name)) is None:
        raise HTTPException(404, f"The dashboard has no file {name!r}.")
    reply = FileResponse(
        file, headers=_HEADERS, media_type=_MEDIA_TYPES[file.suffix], stat_result=file.stat()
    )
    if request.headers.get("If-None-Match") == reply.headers["ETag"]:
        return Response(status_code=304, headers=_HEADERS)
    return reply
