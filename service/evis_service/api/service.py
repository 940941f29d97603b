"""What one service process holds. All of it can be rebuilt from the database."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, Request

from evis_service.api.long_poll import Wakeups
from evis_service.metrics import Metrics
from evis_service.pools import Pools
from evis_service.searches.model_cache import Priors
from evis_service.settings import Settings
from evis_storage.database import Database

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Lane:
    """Threads set aside for one kind of work, so that a slow kind cannot hold up a quick one."""

    def __init__(self, name: str, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix=name)

    async def __call__(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, partial(work, *args, **kwargs))

    def close(self) -> None:
        self._threads.shutdown()


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url)
        self.pools = Pools(self.database)
        self.priors = Priors(self.database, self.pools)
        self.wakeups = Wakeups()
        self.metrics = Metrics()
        self.reading = Lane("reading", 3)
        self.leasing = Lane("leasing", 3)
        self.reporting = Lane("reporting", 3)
        self.fitting = Lane("fitting", 2)

    def close(self) -> None:
        for lane in (self.fitting, self.reporting, self.leasing, self.reading):
            lane.close()
        self.database.close()


async def _service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_service_of)]
