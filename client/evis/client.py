"""The typed client: one method for each call of the HTTP API."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Self

from evis import limits
from evis.errors import NoAnswer, NotFound
from evis.history import HistoryCalls
from evis.models.base import Page
from evis.models.costs import CostByHistory, Costs, Grouping, HistoryBand
from evis.models.rollouts import Rollout, RolloutBatch, RolloutRecord, Stored
from evis.models.searches import (
    Collection,
    CollectionRequest,
    Initiation,
    Search,
    SearchRequest,
    SearchSummary,
    Status,
)
from evis.models.tasks import Context, ContextSpec, Task, TaskSpec
from evis.models.tokens import NewToken, Role, Token, TokenRequest
from evis.models.workers import Heartbeat, Lease, Receipt, Report, Worker, WorkerSpec
from evis.transport import Transport, path

_POLL_SECONDS = 30.0


class Client(HistoryCalls):
    """A connection to EVIS, found by EVIS_URL and EVIS_TOKEN unless they are given.

    Methods raise `Refused` when the service says no and `Unavailable` when it does not answer.
    """

    def __init__(self, url: str | None = None, token: str | None = None, timeout: float = 120):
        self.http = Transport(url, token, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def put_task(self, name: str, spec: TaskSpec) -> Task:
        body = TaskSpec.model_construct(
            **{key: getattr(spec, key) for key in TaskSpec.model_fields}
        )
        return self.http.call(Task, "PUT", path("tasks", name), body)

    def task(self, name: str) -> Task:
        return self.http.call(Task, "GET", path("tasks", name))

    def tasks(self) -> Iterator[Task]:
        return self.http.items(Page[Task], "tasks")

    def put_context(self, name: str, spec: ContextSpec | None = None) -> Context:
        """Create or update a context. Without ``spec``, one that exists is left as it is."""
        given = spec.model_dump_json(exclude_unset=True, exclude={"name"}) if spec else "{}"
        reply = self.http.send("PUT", path("contexts", name), given.encode())
        return Context.model_validate_json(reply.data)

    def context(self, name: str) -> Context:
        return self.http.call(Context, "GET", path("contexts", name))

    def contexts(self) -> Iterator[Context]:
        return self.http.items(Page[Context], "contexts")

    def add_rollouts(
        self, records: Iterable[RolloutRecord], *, keep_out_of_range: bool = False
    ) -> int:
        """Store history, all or nothing, and return how many rollouts that was."""
        rollouts = list(islice(records, limits.BATCH + 1))
        batch = RolloutBatch(rollouts=rollouts, keep_out_of_range=keep_out_of_range)
        return self.http.call(Stored, "POST", path("rollouts"), batch).stored

    def rollouts(
        self, task: str | None = None, context: str | None = None, search: int | None = None
    ) -> Iterator[Rollout]:
        return self.http.items(Page[Rollout], "rollouts", task=task, context=context, search=search)

    def start_search(self, task: str, context: str, **options: Any) -> Search:
        """Start a search and return at once. The options are the fields of `SearchRequest`."""
        request = SearchRequest(task=task, context=context, **options)
        return self.http.call(Search, "POST", path("searches"), request)

    def search(self, search_id: int, wait: float = 0, after: int | None = None) -> Search:
        """The search, waiting up to ``wait`` seconds for its end or a revision past ``after``."""
        return self.http.call(Search, "GET", path("searches", search_id), wait=wait, after=after)

    def searches(
        self, task: str | None = None, context: str | None = None, status: Status | None = None
    ) -> Iterator[SearchSummary]:
        """Searches, newest first."""
        filters = {"task": task, "context": context, "status": status}
        return self.http.items(Page[SearchSummary], "searches", **filters)

    def follow(self, search_id: int) -> Iterator[Search]:
        """The search now and after each change, until it ends or pauses."""
        search = self.search(search_id)
        yield search
        while not search.settled:
            search = self.search(search_id, _POLL_SECONDS, after=search.revision)
            yield search

    def wait(self, search_id: int, timeout: float = float("inf")) -> Search:
        """The search once it has ended or paused, or as it stands after ``timeout`` seconds."""
        deadline = time.monotonic() + timeout
        while True:
            left = max(deadline - time.monotonic(), 0)
            search = self.search(search_id, min(left, _POLL_SECONDS))
            if search.settled or left <= _POLL_SECONDS:
                return search

    def cancel(self, search_id: int) -> Search:
        return self.http.call(Search, "POST", path("searches", search_id, "cancel"))

    def resume(self, search_id: int) -> Search:
        return self.http.call(Search, "POST", path("searches", search_id, "resume"))

    def initiation(self, task: str, context: str) -> Initiation:
        """The current accepted answer, at no cost. Raises `NotFound` if there is none."""
        address = path("tasks", task, "contexts", context, "initiation")
        return self.http.call(Initiation, "GET", address)

    def qualified_pose(self, task: str, context: str, **options: Any) -> dict[str, float]:
        """The accepted start. If there is none yet, search with these options and wait.

        Raises:
            NoAnswer: if that search abstains, pauses or is cancelled.
        """
        try:
            return self.initiation(task, context).configuration
        except NotFound:
            # A robot that restarts while it waits must not pay for a second search.
            running = next(self.searches(task, context, "running"), None)
        search = self.wait((running or self.start_search(task, context, **options)).id)
        if search.configuration is None:
            raise NoAnswer(f"Search {search.id} is {search.status}: {search.reason}")
        return search.configuration

    def start_collection(self, task: str, context: str, **options: Any) -> Collection:
        """Start recording history. The options are the fields of `CollectionRequest`."""
        request = CollectionRequest(task=task, context=context, **options)
        return self.http.call(Collection, "POST", path("collections"), request)

    def collection(
        self, collection_id: int, wait: float = 0, after: int | None = None
    ) -> Collection:
        address = path("collections", collection_id)
        return self.http.call(Collection, "GET", address, wait=wait, after=after)

    def cancel_collection(self, collection_id: int) -> Collection:
        return self.http.call(Collection, "POST", path("collections", collection_id, "cancel"))

    def resume_collection(self, collection_id: int) -> Collection:
        return self.http.call(Collection, "POST", path("collections", collection_id, "resume"))

    def register(self, spec: WorkerSpec) -> Worker:
        return self.http.call(Worker, "POST", path("workers"), spec)

    def retire(self, worker_id: str) -> None:
        """Leave: take no more rollouts, and hand back any that are held."""
        self.http.send("DELETE", path("workers", worker_id))

    def workers(self) -> Iterator[Worker]:
        return self.http.items(Page[Worker], "workers")

    def lease(self, worker_id: str, wait: float = 0, key: str | None = None) -> Lease | None:
        """The next rollout to run, if one comes within ``wait`` seconds.

        Asking again with the same ``key`` returns the lease whose reply was lost.
        """
        address = path("workers", worker_id, "lease")
        reply = self.http.send("POST", address, query={"wait": wait, "key": key})
        return Lease.model_validate_json(reply.data) if reply.status == 200 else None

    def heartbeat(self, lease_id: str) -> Heartbeat:
        """Extend a lease. Raises `LeaseLost` if the rollout has gone to another worker."""
        return self.http.call(Heartbeat, "POST", path("leases", lease_id, "heartbeat"))

    def report(self, lease_id: str, report: Report) -> Receipt:
        """Hand in a result. A repeat is harmless. Raises `LeaseLost` as `heartbeat` does."""
        return self.http.call(Receipt, "POST", path("leases", lease_id, "report"), report)

    def release(self, lease_id: str) -> None:
        """Hand a rollout back unfinished, for another worker to take."""
        self.http.send("POST", path("leases", lease_id, "release"))

    def upload_video(self, lease_id: str, mp4: bytes) -> None:
        """Attach a video to a rollout that has been reported."""
        self.http.send(
            "PUT", path("leases", lease_id, "video"), mp4, content_type="application/octet-stream"
        )

    def video(self, rollout_id: int) -> bytes:
        return self.http.send("GET", path("rollouts", rollout_id, "video")).data

    def costs(
        self, group_by: Grouping = "task", task: str | None = None, rate: float | None = None
    ) -> Costs:
        """Every line of one view. ``rate`` is money for an hour of robot or simulator time."""
        query = {"group_by": group_by, "task": task, "rate": rate, "limit": limits.PAGE}
        costs = self.http.call(Costs, "GET", path("costs"), None, **query)
        while costs.next is not None:
            page = self.http.call(Costs, "GET", path("costs"), None, cursor=costs.next, **query)
            costs.items += page.items
            costs.next = page.next
        return costs

    def cost_by_history(self, task: str | None = None) -> list[HistoryBand]:
        """What ended searches cost, by how much history they learned from."""
        return self.http.call(CostByHistory, "GET", path("costs", "history"), task=task).items

    def create_token(self, name: str, role: Role) -> NewToken:
        return self.http.call(NewToken, "POST", path("tokens"), TokenRequest(name=name, role=role))

    def tokens(self) -> Iterator[Token]:
        return self.http.items(Page[Token], "tokens")

    def revoke_token(self, name: str) -> None:
        self.http.send("DELETE", path("tokens", name))
