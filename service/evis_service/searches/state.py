"""One transaction's changes to a search or collection, written back in one update."""

import hashlib
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection

from evis_service import clock
from evis_service.answers import transitions, watching
from evis_storage import notifications, rows, schema, searches

# Seeds fit a signed 32-bit integer, which every simulator takes.
_SEEDS = 2**31


def first_trial_seed(
    connection: Connection, task_id: int, context_id: int, *ingredients: object
) -> int:
    """Another for each search in a context, since a repeated seed would not be fresh evidence.

    The caller holds the task's lock.
    """
    if earlier := searches.count_in_context(connection, task_id, context_id):
        ingredients += (earlier,)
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


class SearchState:
    """Enter one under the task's lock and change its ``search``.

    Leaving saves the changes, and brings the context's answer up to date with them.
    """

    def __init__(self, connection: Connection, search_id: int) -> None:
        search = searches.get(connection, search_id)
        assert search is not None
        self.connection, self.search, self.now = connection, search, clock.now()
        # Another search, which this one's end has left awaiting a step.
        self.following: int | None = None
        self._as_stored = vars(search).copy()

    @classmethod
    def create(cls, connection: Connection, **columns: Any) -> Self:
        columns |= {"status": "running", "created_at": clock.now()}
        return cls(connection, rows.add(connection, schema.searches, **columns))

    def __enter__(self) -> Self:
        return self

    def issue(self, trials: list[NewTrial]) -> None:
        if trials:
            self.queue(trials)
            self.search.trial_count += len(trials)

    def queue(self, trials: list[NewTrial]) -> None:
        """Add trials that the search counts already."""
        search = self.search
        shared = {"search_id": search.id, "task_id": search.task_id, "state": "queued"}
        shared["shared_last_id"] = search.shared_last_id
        # Someone waits for a search; history can be recorded when nobody does.
        shared["priority"] = int(search.is_collection)
        searches.add_trials(self.connection, [shared | trial._asdict() for trial in trials])
        self.notify_workers()

    def end(self, status: str, reason: str | None = None) -> None:
        """Trials that are being run are left to finish, and what they cost is still counted."""
        self.search.status, self.search.reason, self.search.ended_at = status, reason, self.now
        self.search.awaits_step = False
        searches.withdraw_queued(self.connection, self.search.id)

    def notify_workers(self) -> None:
        notifications.notify(self.connection, notifications.work_topic(self.search.task_id))

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            return
        self.search.revision += 1
        changes = {k: v for k, v in vars(self.search).items() if v != self._as_stored[k]}
        changes.pop("has_features", None)  # It is no column.
        if "ended_at" in changes:
            changes["features"] = None
        rows.change(self.connection, schema.searches, self.search.id, **changes)
        notifications.notify(self.connection, notifications.search_topic(self.search.id))
        if self._as_stored["trial_count"]:
            watching.follow_trials(self.connection, self.search)
        if changes.get("status") == "accepted" and self.search.qualification:
            self._offer_answer()

    def _offer_answer(self) -> None:
        search = self.search
        if reason := transitions.accept(self.connection, search):
            search.reason = reason
            rows.change(self.connection, schema.searches, search.id, reason=reason)
