"""Times each list and cost query that the dashboard makes, over HTTP."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from evis import TaskSpec
from evis_benchmarks.dashboard import year
from evis_benchmarks.service import world
from evis_benchmarks.service.processes import ServiceProcess, database_server, milliseconds, scratch
from evis_storage.database import Database

TASKS = ("most", "few", "fewest")
_REPEATS = 5
_OF_A_TASK = (
    *(f"costs?limit=100&group_by={by}&" for by in ("task", "context", "method", "worker", "day")),
    "costs?limit=100&group_by=context&sort=seconds&",
    "costs/history?",
    "searches?limit=50&",
    "searches?limit=50&status=accepted&",
    "searches?limit=50&status=paused&",
    "rollouts?limit=1000&sample=true&",
)
QUERIES = (
    *(
        (query + task).rstrip("?&")
        for query in _OF_A_TASK
        for task in ("", "task=most", "task=fewest")
    ),
    "costs?limit=100&group_by=context&cursor=kitchen-9",
    "coverage?limit=1000",
    "tasks/most/coverage",
    "tasks/fewest/coverage",
    "contexts?limit=500",
)


def measure(kind: str, searches: int, say: Callable[[str], None]) -> dict[str, float]:
    """Each query's median time in milliseconds."""
    say(f"Writing {searches:,} searches to {kind}")
    with scratch() as folder, database_server(kind) as postgres:
        url = world.new_database(postgres, folder / "evis.db")
        with ServiceProcess(url, folder) as service, closing(Database(url)) as database:
            client = service.client()
            for task in TASKS:
                client.put_task(task, TaskSpec(policy="made-up", space=world.SPACE))
            with database.write() as connection:
                year.write(connection, searches)
            if postgres:
                # As autovacuum would have done over that year.
                with database.read() as connection:
                    connection.exec_driver_sql("VACUUM ANALYZE")
            get = partial(client.http.send, "GET")
            return {path: milliseconds(partial(get, f"/v1/{path}"), _REPEATS) for path in QUERIES}
