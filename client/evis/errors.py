"""What the client raises."""


class EvisError(Exception):
    """Base of every error whose message is written for the user."""


class Unavailable(EvisError):
    """The service, or its database, did not answer. Trying again later is safe."""


class Refused(EvisError):
    """The service answered and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class NotFound(Refused):
    """No such task, context, search, worker, lease or answer."""


class LeaseLost(Refused):
    """The rollout was given to another worker, or its search ended. The worker can go on."""
