"""Why a worker stops or waits."""

from evis.errors import EvisError


class Stopped(BaseException):
    """The worker was told to stop. Like Ctrl-C, this is no fault and is never reported as one."""


class NotReady(EvisError):
    """Something that the worker needs is not there now, and may well be later."""
