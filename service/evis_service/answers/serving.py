"""The current answer for a task in a context."""

from sqlalchemy import Connection

from evis.errors import NotFound
from evis.models.searches import Initiation
from evis_service import catalog
from evis_service.searches import views
from evis_storage import searches


def current(connection: Connection, task: str, context: str) -> Initiation:
    ids = catalog.find_task(connection, task).id, catalog.find_context(connection, context).id
    if (search := searches.newest_accepted(connection, *ids)) is None:
        raise NotFound(f"No start is qualified for {task!r} in {context!r}. Run a search.", 404)
    answer = {"search": search.id, "accepted_at": search.ended_at}
    return Initiation.model_validate(views.summary(search) | answer)
