"""What one service process holds. All of it can be rebuilt from the database."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, ParamSpec, TypeVar, cast
from weakref import WeakValueDictionary

from fastapi import Depends, Request

from evis_service.api.long_poll import LongPolls
from evis_service.metrics import Metrics
from evis_service.searches import stepping
from evis_service.searches.model_cache import ModelCache
from evis_service.settings import Settings
from evis_service.tokens import Caller
from evis_storage import readiness
from evis_storage.database import Database

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class ThreadPool:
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
        self.models = ModelCache(self.database)
        self.long_polls = LongPolls()
        self.metrics = Metrics(self.database)
        self.reading = ThreadPool("reading", 3)
        self.leasing = ThreadPool("leasing", 3)
        self.reporting = ThreadPool("reporting", 3)
        self.fitting = ThreadPool("fitting", 2)
        # Many, so that one search's slow step is not in another's way.
        self._stepping = ThreadPool("stepping", 32)
        self._steps: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._readiness, self._ready_until = asyncio.Lock(), 0.0

    async def catch_up(self, search_id: int) -> None:
        """Take the step that a search awaits. Callers for one search share the work."""
        async with self._steps.setdefault(search_id, asyncio.Lock()):
            following = await self._stepping(
                stepping.catch_up, self.database, self.models, search_id
            )
        if following:
            await self.catch_up(following)

    async def check_ready(self) -> None:
        """Anyone may ask, so a write that succeeded answers for the next second."""
        async with self._readiness:
            if time.monotonic() > self._ready_until or self.database.has_failed_to_write:
                await self.reporting(readiness.check, self.database)
                self._ready_until = time.monotonic() + 1

    def is_stepping(self, search_id: int) -> bool:
        return search_id in self._steps

    def close(self) -> None:
        for threads in (self._stepping, self.fitting, self.reporting, self.leasing, self.reading):
            threads.close()
        self.database.close()


async def _service_of(request: Request) -> Service:
    return cast(Service, request.app.state.service)


async def _caller_of(request: Request) -> Caller:
    return cast(Caller, request.scope["evis.caller"])


CurrentService = Annotated[Service, Depends(_service_of)]
CurrentCaller = Annotated[Caller, Depends(_caller_of)]
