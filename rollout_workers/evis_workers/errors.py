"""Why a worker stops, waits, or cannot run a rollout."""

from evis.errors import EvisError


class Stopped(BaseException):
    """The worker was told to stop. Like Ctrl-C, this is no fault and is never reported as one."""


class NotReady(EvisError):
    """Something that the worker needs is not there now, and may well be later."""


class SetupError(EvisError):
    """A task's setup or a context's attributes describe nothing that this worker can run."""


class SimulatorMissing(EvisError):
    """RoboCasa is not installed, or was loaded in a way that does not serve."""


class BadAction(EvisError):
    """A skill answered with something that is no action. That is wiring, not a failed rollout."""
