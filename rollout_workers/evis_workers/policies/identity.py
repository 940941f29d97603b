"""Servers do not say which checkpoint they hold, but their protocol gives away the maker."""

from evis_workers.policies.contract import PolicyError

_SERVERS_BY_NAME = {"rldx": "RLDX", "gr00t": "GR00T", "groot": "GR00T", "pi0": "openpi"}
_SERVE_ANYTHING = ("vla-eval", "Python function")


def check_fit(name: str, kind: str) -> None:
    """Refuse a policy that is named after one maker's model but served by another's server."""
    model = name.rpartition("/")[2].lower()
    for start, server in _SERVERS_BY_NAME.items():
        if model.startswith(start) and server not in kind and kind not in _SERVE_ANYTHING:
            raise PolicyError(
                f"The policy is {name!r}, but the server is {kind}. "
                "Another policy needs a task of its own."
            )
