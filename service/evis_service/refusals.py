"""The service's ways of saying no. Each becomes a status and a `detail`."""

from evis.errors import LeaseLost, NotFound, Refused


def invalid(message: str) -> Refused:
    return Refused(message, 422)


def conflict(message: str) -> Refused:
    return Refused(message, 409)


def unknown(kind: str, name: object, remedy: str = "") -> NotFound:
    return NotFound(f"There is no {kind} {name!r}. {remedy}".strip(), 404)


def lease_lost() -> LeaseLost:
    return LeaseLost("The lease has ended and its rollout is no longer yours. Lease another.", 410)
