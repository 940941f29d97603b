"""Cancel and resume searches and collections."""

from sqlalchemy import Connection

from evis_service import clock, refusals
from evis_service.searches.state import Progress
from evis_storage import searches, tasks
from evis_storage.database import Record


def _locked(connection: Connection, search: Record) -> Progress:
    tasks.lock(connection, search.task_id)
    return Progress(connection, search.id, clock.now())


def cancel(connection: Connection, search: Record) -> None:
    """Stop issuing rollouts. One that has ended keeps its result, less any confirmations due."""
    progress = _locked(connection, search)
    if progress.is_open:
        progress.end("cancelled", reason="Cancelled on request.")
    else:
        searches.withdraw_queued(connection, search.id)
    progress.save()


def resume(connection: Connection, search: Record) -> None:
    progress = _locked(connection, search)
    if not progress.is_open:
        raise refusals.conflict(
            f"Search {search.id} is {progress['status']}, and only a paused one can be resumed. "
            "Start a new one: it will learn from this one's rollouts."
        )
    searches.forgive_setbacks(connection, search.id)
    progress.set(status="running", reason=None)
    progress.notify_workers()
    progress.save()
