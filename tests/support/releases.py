"""What the saved databases of released schemas hold."""

from contextlib import suppress
from pathlib import Path

from evis import NotFound

RELEASED = Path(__file__).parents[1] / "storage" / "released"
VIDEO = b"\0\0\0\x18ftypisom"


def sites(client):
    with suppress(NotFound):
        yield client.site("drawer", "solved")


def contents(client):
    """All that a user can read of a populated database."""
    searches = [client.search(summary.id) for summary in client.searches()]
    groups = {
        "tasks": client.tasks(),
        "contexts": client.contexts(),
        "rollouts": client.rollouts(),
        "imports": client.imports(),
        "tokens": client.tokens(),
        "costs": client.costs("context").items,
        "searches": searches,
        "answers": [client.answer(search.answer) for search in searches if search.answer],
        "voids": client.voids(),
        "sites": sites(client),
        "retired": client.contexts(retired=True),
    }
    return {
        name: [each.model_dump(mode="json") for each in group] for name, group in groups.items()
    }
