"""From the operator's --policy to a client for it."""

import secrets
from urllib.parse import urlsplit

from evis_workers.policies.contract import POLICY_SECONDS, Policy, PolicyError
from evis_workers.policies.function import FunctionPolicy, PolicyFunction
from evis_workers.policies.websocket import WebsocketPolicy
from evis_workers.policies.zeromq import ZeroMQPolicy
from evis_workers.runners.function import is_reference, load_function


def policy_at(
    where: str | PolicyFunction,
    chunk: int | None = None,
    timeout: float = POLICY_SECONDS,
    session: str | None = None,
) -> Policy:
    """The policy at a URL or in a function. Nothing is sent until it is opened."""
    if callable(where):
        return FunctionPolicy(where, getattr(where, "__name__", type(where).__name__), chunk)
    if is_reference(where):
        return FunctionPolicy(load_function(where), where, chunk)
    try:
        url = urlsplit(where)
        scheme, host, port = url.scheme, url.hostname, url.port
    except ValueError:
        scheme, host, port = "", None, None
    if scheme == "tcp" and host and not url.username:
        address = f"tcp://{url.netloc}" if port else f"tcp://{url.netloc}:5555"
        return ZeroMQPolicy(address, chunk, timeout, session or f"evis-{secrets.token_hex(8)}")
    if scheme in {"ws", "wss"} and host:
        return WebsocketPolicy(where, chunk, timeout)
    raise PolicyError(
        f"{where!r} is not a policy. Give tcp://HOST:PORT for RLDX-1 or GR00T, "
        "ws://HOST:PORT for openpi or vla-eval, or module:function."
    )
