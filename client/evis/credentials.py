"""Where the client finds the service, and where a local service leaves its admin token."""

import os
from pathlib import Path
from urllib.parse import urlencode

from platformdirs import user_config_path
from urllib3.util import parse_url

DEFAULT_URL = "http://127.0.0.1:8000"
_LOOPBACK = {"127.0.0.1", "localhost", "[::1]"}


def token_file() -> Path:
    return user_config_path("evis") / "token"


def service_url() -> str:
    return os.environ.get("EVIS_URL") or DEFAULT_URL


def token_for(url: str) -> str | None:
    """EVIS_TOKEN, or else the saved token, which is never sent to another machine."""
    if token := os.environ.get("EVIS_TOKEN"):
        return token
    if parse_url(url).host in _LOOPBACK and token_file().exists():
        return token_file().read_text().strip()
    return None


def signed_in_link(url: str, token: str, search: int | None = None) -> str:
    """The token goes after "#", which a browser sends to no server."""
    route = {"token": token} if search is None else {"token": token, "search": str(search)}
    return f"{url.rstrip('/')}/#{urlencode(route)}"
