"""What the service does between requests: expire leases, and hear from other processes."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from evis_service.api.service import Service
from evis_service.queue import retries
from evis_storage import notifications
from evis_storage.database import OUTAGES

_SWEEP_SECONDS = 0.5
# After an outage of ours, workers get this long to be heard before their leases count as lost.
_GRACE_SECONDS = 5.0

log = logging.getLogger(__name__)


async def _expire_leases(service: Service) -> None:
    grace = min(_GRACE_SECONDS, service.settings.lease_seconds)
    pause = grace
    while True:
        await asyncio.sleep(pause)
        pause = grace
        try:
            with suppress(*OUTAGES):
                await service.reporting(retries.expire_overdue, service.database)
                pause = _SWEEP_SECONDS
        except Exception:
            log.exception("Could not expire leases", extra={"action": "sweep"})


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()

    def wake(topic: str) -> None:
        if service.long_polls.note(topic):
            loop.call_soon_threadsafe(service.long_polls.wake, topic)

    service.database.on_notification = wake
    stop = threading.Event()
    if not service.database.is_sqlite:
        arguments = (service.database.url, wake, stop)
        threading.Thread(target=notifications.listen, args=arguments, daemon=True).start()
    sweeper = asyncio.create_task(_expire_leases(service))
    try:
        yield
    finally:
        stop.set()
        sweeper.cancel()
        service.close()
