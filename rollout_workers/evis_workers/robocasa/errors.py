"""What stops a rollout from being run at all."""

from evis.errors import EvisError


class SetupError(EvisError):
    """A task's setup or a context's attributes describe nothing that this worker can run."""


class SimulatorMissing(EvisError):
    """RoboCasa is not installed, or was loaded in a way that does not serve."""


class BadAction(EvisError):
    """A skill answered with something that is no action. That is wiring, not a failed rollout."""
