"""Few servers say which checkpoint they hold, but their protocol gives away the maker."""

from evis_workers.policies.contract import Needs, PolicyError

_SERVERS_BY_NAME = {"rldx": "RLDX", "gr00t": "GR00T", "groot": "GR00T", "pi0": "openpi"}
_SERVE_ANYTHING = ("vla-eval", "Python function")


def _makers_server(name: str) -> str | None:
    model = name.rpartition("/")[2].lower()
    return next((kind for start, kind in _SERVERS_BY_NAME.items() if model.startswith(start)), None)


def is_its_makers_server(name: str, kind: str) -> bool:
    server = _makers_server(name)
    return server is not None and server in kind


def check_fit(name: str, needs: Needs) -> None:
    """Refuse a server that says it holds another policy, or that is another maker's."""
    kind = needs.kind
    if needs.policy not in (None, name):
        raise PolicyError(
            f"The policy is {name!r}, but the server holds {needs.policy!r:.200}. "
            "Another policy needs a task of its own."
        )
    if (
        _makers_server(name)
        and not is_its_makers_server(name, kind)
        and kind not in _SERVE_ANYTHING
    ):
        raise PolicyError(
            f"The policy is {name!r}, but the server is {kind}. "
            "Another policy needs a task of its own."
        )
