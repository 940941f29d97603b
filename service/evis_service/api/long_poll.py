"""Long polls: requests that sleep, holding no thread or connection, until something changes."""

import asyncio
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from evis import limits
from evis.errors import Refused
from evis_storage.notifications import EVERYTHING


class Waiter:
    def __init__(self, closing: asyncio.Event) -> None:
        self.woken = asyncio.Event()
        self.timed_out = False
        self._closing = closing

    async def sleep(self, deadline: float, at_most: float = math.inf) -> bool:
        """Wait for a change since the last call, or ``at_most`` seconds.

        False at the deadline, or on shutdown.
        """
        if self._closing.is_set():
            return False
        until = min(deadline, asyncio.get_running_loop().time() + at_most)
        try:
            async with asyncio.timeout_at(until):
                await self.woken.wait()
        except TimeoutError:
            self.timed_out = until == deadline
            return not self.timed_out
        self.woken.clear()
        return not self._closing.is_set()


class LongPolls:
    """Who waits for which topics. Only `note` may be called off the event loop.

    Waiters of one ``kind`` can do the same work, so a topic wakes only the first of them, who
    passes it on if there may be more. One new trial does not stir 500 idle workers.
    """

    def __init__(self) -> None:
        self._queues: dict[str, dict[Hashable, dict[Waiter, None]]] = defaultdict(dict)
        self._notifications = itertools.count(1)
        self.notified = 0
        self.waiting = 0
        self._closing = asyncio.Event()

    @contextmanager
    def watch(self, topics: Sequence[str], kind: Hashable = None) -> Iterator[Waiter]:
        """A waiter for the topics. It misses what was notified before; see ``notified``."""
        if self.waiting >= limits.WAITING_REQUESTS:
            raise Refused(f"{self.waiting} requests are waiting, which is the limit.", 429)
        waiter = Waiter(self._closing)
        kind = waiter if kind is None else kind
        for topic in topics:
            self._queues[topic].setdefault(kind, {})[waiter] = None
        self.waiting += 1
        try:
            yield waiter
        finally:
            self.waiting -= 1
            for topic in topics:
                self._leave(topic, kind, waiter)

    def note(self, topic: str) -> bool:
        """Count a notification, from any thread. True if `wake` must follow."""
        self.notified = next(self._notifications)
        return topic == EVERYTHING or topic in self._queues

    def wake(self, topic: str) -> None:
        for name in self._queues if topic == EVERYTHING else [topic]:
            for queue in self._queues.get(name, {}).values():
                next(iter(queue)).woken.set()

    def close(self) -> None:
        """End every wait, so that the server can stop."""
        self._closing.set()
        self.wake(EVERYTHING)

    def _leave(self, topic: str, kind: Hashable, waiter: Waiter) -> None:
        kinds = self._queues[topic]
        queue = kinds[kind]
        was_first = next(iter(queue)) is waiter
        del queue[waiter]
        if not queue:
            del kinds[kind]
            if not kinds:
                del self._queues[topic]
        elif was_first and (waiter.woken.is_set() or not waiter.timed_out):
            next(iter(queue)).woken.set()
