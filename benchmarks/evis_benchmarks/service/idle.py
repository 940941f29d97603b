"""What 500 long-polling workers cost while nothing happens, and how soon one gets new work."""

import queue
import statistics
import threading
import time
from contextlib import suppress
from pathlib import Path

import psycopg

from evis import Lease, Report, Unavailable, WorkerSpec
from evis_benchmarks.service import world
from evis_benchmarks.service.processes import Postgres, ServiceProcess

WORKERS = 500
# As long as EVIS's own workers wait once they have been idle for a minute.
_POLL_SECONDS = 50
_WATCHED_SECONDS = 10
_HANDOVERS = 30
_BUSY_CONNECTIONS = (
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE datname = current_database() AND state != 'idle' AND pid != pg_backend_pid()"
)


def measure(postgres: Postgres | None, folder: Path) -> dict[str, float]:
    url = world.new_database(postgres, folder / "evis.db")
    arrivals: queue.Queue[tuple[float, Lease]] = queue.Queue()
    with ServiceProcess(url, folder) as service:
        client = service.client()
        world.define(client)

        def poll(worker: str, wait: float) -> None:
            own = service.client()
            with suppress(Unavailable):
                while True:
                    if lease := own.lease(worker, wait):
                        arrivals.put((time.perf_counter(), lease))
                    wait = _POLL_SECONDS

        for number in range(WORKERS):
            worker = client.register(WorkerSpec(name=f"idle-{number}", tasks=[world.TASK])).id
            # Staggered, so that polls run out at the steady rate of a fleet that has long been up.
            first_wait = _POLL_SECONDS * (number + 1) / WORKERS
            threading.Thread(target=poll, args=(worker, first_wait), daemon=True).start()
        time.sleep(1)
        before = service.cpu_seconds()
        time.sleep(_WATCHED_SECONDS)
        figures = {"cpu_share": (service.cpu_seconds() - before) / _WATCHED_SECONDS}
        if postgres:
            with psycopg.connect(url, autocommit=True) as observer:
                counts = [observer.execute(_BUSY_CONNECTIONS).fetchall()[0][0] for _ in range(21)]
            figures["busy_connections"] = statistics.median(counts)

        # Each failure makes one new trial. The clock runs from before the report is even sent.
        client.start_search(world.TASK, client.put_context("new").name, budget=_HANDOVERS + 10)
        _, lease = arrivals.get(timeout=_POLL_SECONDS)
        delays = []
        for _ in range(_HANDOVERS):
            sent = time.perf_counter()
            client.report(lease.id, Report(outcome="failure"))
            arrived, lease = arrivals.get(timeout=_POLL_SECONDS)
            delays.append(1000 * (arrived - sent))
    return figures | {"wake_ms": statistics.median(delays), "wake_worst_ms": max(delays)}
