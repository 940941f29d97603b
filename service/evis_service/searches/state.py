"""One transaction's changes to a search or collection, written back in one update."""

import hashlib
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection

from evis_storage import cost_sums, notifications, rows, schema, searches
from evis_storage.database import Record

# Seeds fit a signed 32-bit integer, which every simulator takes.
_SEEDS = 2**31


def first_trial_seed(*ingredients: object) -> int:
    digest = hashlib.blake2b(repr(ingredients).encode(), digest_size=8).digest()
    return int.from_bytes(digest) % _SEEDS


def trial_seed(first: int, number: int) -> int:
    return (first + number) % _SEEDS


class NewTrial(NamedTuple):
    number: int
    candidate: int
    purpose: str
    reason: str
    probability: float | None = None


class Progress:
    """Make one under the task's lock, change the search through it, then `save`."""

    def __init__(self, connection: Connection, search_id: int, now: datetime) -> None:
        search = searches.get(connection, search_id)
        assert search is not None
        self.connection = connection
        self.search: Record = search
        self.now = now
        self._changes: dict[str, Any] = {}

    def __getitem__(self, column: str) -> Any:
        return self._changes[column] if column in self._changes else getattr(self.search, column)

    @property
    def is_open(self) -> bool:
        return self["status"] in schema.OPEN_STATUSES

    def set(self, **values: Any) -> None:
        self._changes.update(values)

    def add(self, **amounts: float) -> None:
        self.set(**{column: self[column] + amount for column, amount in amounts.items()})

    def issue(self, trials: list[NewTrial]) -> None:
        if not trials:
            return
        shared = {"search_id": self.search.id, "task_id": self.search.task_id, "state": "queued"}
        # Someone waits for a search; history can be recorded when nobody does.
        shared["priority"] = int(self.search.method == searches.COLLECT)
        rows.add_all(self.connection, schema.trials, [shared | trial._asdict() for trial in trials])
        self.add(trial_count=len(trials))
        self.notify_workers()

    def end(self, status: str, **values: Any) -> None:
        """Trials that are being run are left to finish, and what they cost is still counted."""
        self.set(**{"status": status, "ended_at": self.now, "reason": None} | values)
        searches.withdraw_queued(self.connection, self.search.id)
        if status in {"accepted", "abstained"}:
            queries = self["discovery_queries"] + self["qualification_queries"]
            cost_sums.add_ending(self.connection, self.search, status, queries, self.now)

    def notify_workers(self) -> None:
        notifications.notify(self.connection, notifications.work_topic(self.search.task_id))

    def save(self) -> None:
        self.add(revision=1)
        rows.change(self.connection, schema.searches, self.search.id, **self._changes)
        notifications.notify(self.connection, notifications.search_topic(self.search.id))
