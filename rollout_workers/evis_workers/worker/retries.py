"""Repeat a call while the service, or a policy server, is down."""

import logging
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from tenacity import Retrying, retry_if_exception

from evis.errors import Refused, Unavailable
from evis_workers.errors import NotReady, Stopped

Result = TypeVar("Result")

log = logging.getLogger(__name__)


def backoff(failures: int) -> float:
    return min(0.1 * 2.0 ** min(failures, 10), 5.0)


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, Refused):
        return error.status >= 500 or error.status == 408
    return isinstance(error, Unavailable | NotReady)


def retry(
    call: Callable[[], Result],
    stop: threading.Event,
    when: Callable[[BaseException], bool] = _is_transient,
) -> Result:
    """Repeat a call through an outage of any length. It is made once even after ``stop``."""

    def sleep(seconds: float) -> None:
        if stop.wait(seconds):
            raise Stopped

    warn_once = lru_cache(1)(lambda cause: log.warning("Waiting: %s", cause))
    return Retrying(
        sleep,
        wait=lambda state: backoff(state.attempt_number - 1),
        retry=retry_if_exception(when),
        before_sleep=lambda state: warn_once(str(state.outcome and state.outcome.exception())),
    )(call)
