"""Features that a worker measured, for a context that was given none."""

from evis_service.searches.state import SearchState
from evis_storage import contexts, rows, schema


def adopt(state: SearchState, measured: dict[str, float]) -> None:
    """A search that began without features uses them from its next step on."""
    connection, search = state.connection, state.search
    if search.has_features:
        return
    context = contexts.locked(connection, search.context)
    if not context.features:
        rows.change(connection, schema.contexts, context.id, features=measured)
    if search.is_open and not search.is_collection:
        rows.change(connection, schema.searches, search.id, features=contexts.features(connection))
        search.has_features = True
