"""Times each list and cost query that the dashboard makes, over HTTP."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from evis import Client, TaskSpec
from evis_benchmarks.dashboard import year
from evis_benchmarks.service import world
from evis_benchmarks.service.processes import Postgres, ServiceProcess
from evis_storage.database import Database

TASKS = ("most", "few", "fewest")
_REPEATS = 5
_OF_A_TASK = (
    *(f"costs?limit=100&group_by={by}&" for by in ("task", "context", "method", "worker", "day")),
    "costs/history?",
    "searches?limit=50&",
    "searches?limit=50&status=accepted&",
    "searches?limit=50&status=paused&",
    "rollouts?limit=1000&",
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


def _milliseconds(client: Client, query: str) -> float:
    times = []
    for _ in range(_REPEATS):
        started = time.perf_counter()
        client.http.send("GET", f"/v1/{query}")
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def measure(kind: str, searches: int) -> dict[str, float]:
    """Each query's median time in milliseconds."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(Postgres()) if kind == "postgres" else None
        url = world.new_database(postgres, folder / "evis.db")
        client = stack.enter_context(stack.enter_context(ServiceProcess(url, folder)).client())
        for task in TASKS:
            client.put_task(task, TaskSpec(policy="made-up", space=world.SPACE))
        with closing(Database(url)) as database:
            with database.write() as connection:
                year.write(connection, searches)
            if postgres:
                # As autovacuum would have done over that year.
                with database.read() as connection:
                    connection.exec_driver_sql("VACUUM ANALYZE")
        return {query: _milliseconds(client, query) for query in QUERIES}


def run(
    kinds: Iterable[str], searches: int, say: Callable[[str], None]
) -> dict[str, dict[str, float]]:
    times = {}
    for kind in kinds:
        say(f"Writing {searches:,} searches to {kind}")
        times[kind] = measure(kind, searches)
    return times
