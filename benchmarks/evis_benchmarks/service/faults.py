"""A seeded fault run: everything is killed, dropped, repeated and delayed, then audited."""

import random
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from tenacity import Retrying, retry_if_exception_type, wait_fixed

from evis import Client, EvisError, Lease, LeaseLost, Refused, Report, Unavailable, WorkerSpec
from evis_benchmarks.service import world
from evis_benchmarks.service.audit import audit
from evis_benchmarks.service.processes import Postgres, ServiceProcess

Answer = TypeVar("Answer")

_LEASE_SECONDS = 1.5
_MISHAPS = {
    "none": 70,
    "worker_killed": 4,
    "lease_reply_dropped": 4,
    "report_reply_dropped": 6,
    "report_twice": 6,
    "report_late": 5,
    "error": 3,
    "infeasible": 2,
}
_LEAST_QUERIES = 6


class _Run:
    def __init__(self, services: list[ServiceProcess], seed: int, seconds: float) -> None:
        self.clients = [service.client() for service in services]
        self.seed = seed
        self.deadline = time.monotonic() + seconds
        self.over = threading.Event()
        self.acknowledged: dict[int, tuple[int, int, str]] = {}
        self.events: list[str] = []

    def retry(self, call: Callable[[Client], Answer]) -> Answer:
        """Call any service until one answers."""
        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=lambda _: time.monotonic() > self.deadline,
            wait=wait_fixed(0.2),
            before_sleep=lambda _: self.events.append("unavailable"),
            reraise=True,
        )(lambda: call(random.choice(self.clients)))

    def hang_up_on(self, path: str, body: str = "") -> None:
        """Send a call, and never read its reply."""
        http = random.choice(self.clients).http
        address = urlsplit(http.url)
        with suppress(OSError), socket.create_connection((address.hostname, address.port)) as line:
            line.sendall(
                f"POST {path} HTTP/1.1\r\nHost: evis\r\nAuthorization: Bearer {http.token}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
                f"\r\n{body}".encode()
            )
            line.recv(1, socket.MSG_PEEK)

    def register(self, number: int) -> str:
        spec = WorkerSpec(name=f"worker-{number}", tasks=[world.TASK])
        return self.retry(lambda client: client.register(spec)).id

    def work(self, number: int) -> None:
        dice = random.Random(f"{self.seed} {number}")
        worker = self.register(number)
        while not self.over.is_set():
            [mishap] = dice.choices(list(_MISHAPS), list(_MISHAPS.values()))
            if mishap == "lease_reply_dropped":
                self.hang_up_on(f"/v1/workers/{worker}/lease")
            lease = self.retry(partial(Client.lease, worker_id=worker, wait=1))
            if lease is None:
                continue
            self.events.append(mishap)
            if mishap == "worker_killed":
                worker = self.register(number)
            else:
                self.report(lease, mishap)

    def report(self, lease: Lease, mishap: str) -> None:
        outcome: Any = world.outcome(lease.context, lease.configuration, lease.seed)
        report = Report(outcome=mishap if mishap in {"error", "infeasible"} else outcome)
        if mishap == "report_late":
            time.sleep(2 * _LEASE_SECONDS)
        if mishap == "report_reply_dropped":
            self.hang_up_on(f"/v1/leases/{lease.id}/report", report.model_dump_json())
        try:
            for _ in range(1 + (mishap == "report_twice")):
                if rollout := self.retry(lambda client: client.report(lease.id, report)).rollout:
                    told = (lease.search, lease.seed, report.outcome)
                    if self.acknowledged.setdefault(rollout, told) != told:
                        raise AssertionError(f"Rollout id {rollout} was acknowledged twice.")
        except LeaseLost:
            self.events.append("report_from_former_holder")

    def unfinished(self, client: Client) -> bool:
        """Whether any search is yet to end. It resumes those that errors have paused."""
        for search in client.searches(status="paused"):
            with suppress(Refused):
                client.resume(search.id)
        return any(search.status in {"running", "paused"} for search in client.searches())


def run(
    postgres: Postgres | None,
    folder: Path,
    *,
    workers: int,
    searches: int,
    kills: int,
    seed: int,
    seconds: float = 1200,
) -> tuple[dict[str, int], list[str]]:
    """How often each thing happened, and every promise that was broken.

    The seed fixes the faults and the outcomes. How threads interleave is up to the machine.
    """
    url = world.new_database(postgres, folder / "evis.db")
    with ExitStack() as stack:
        services = [
            stack.enter_context(ServiceProcess(url, folder, f"--lease-seconds={_LEASE_SECONDS}"))
            for _ in range(2 if postgres else 1)
        ]
        state, dice = _Run(services, seed, seconds), random.Random(seed)
        client = state.clients[0]
        world.define(client)
        for index in range(searches):
            options = {"parallelism": dice.choice([1, 1, 4]), "confirmations": dice.choice([0, 2])}
            client.start_search(world.TASK, client.put_context(f"new-{index}").name, **options)

        victims: list[ServiceProcess | Postgres] = [*([postgres] if postgres else []), *services]
        moments = sorted(dice.randrange(searches * _LEAST_QUERIES // 2) for _ in range(kills))
        threads = stack.enter_context(ThreadPoolExecutor(workers))
        stack.callback(state.over.set)
        working = [threads.submit(state.work, number) for number in range(workers)]
        while time.monotonic() < state.deadline and not any(each.done() for each in working):
            if moments and len(state.acknowledged) >= moments[0]:
                victim = victims[(kills - len(moments)) % len(victims)]
                moments.pop(0)
                victim.kill()
                victim.start()
                state.events.append("database_killed" if victim is postgres else "service_killed")
            elif not state.retry(state.unfinished):
                break
            time.sleep(0.2)
        state.over.set()
        for each in working:
            each.result()
        # Abandoned leases are still expiring; the audit needs a database at rest.
        while time.monotonic() < state.deadline and state.retry(_holds_leases):
            time.sleep(0.2)
        if time.monotonic() > state.deadline:
            raise EvisError(f"The run had not ended after {seconds:g} s. Try fewer --searches.")
        broken = state.retry(lambda client: audit(client, state.acknowledged))
    counts = Counter(state.events) | Counter(acknowledged=len(state.acknowledged))
    del counts["none"]
    return dict(counts), broken


def _holds_leases(client: Client) -> bool:
    return any(worker.health == "busy" for worker in client.workers())
