"""The typed client of the HTTP API."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Self

from evis import limits
from evis.answers import AnswerCalls
from evis.history import HistoryCalls
from evis.models.answers import ContextChange
from evis.models.base import Page
from evis.models.costs import CostByHistory, Costs, Grouping, HistoryBand, Sorting
from evis.models.rollouts import Rollout, RolloutBatch, RolloutRecord, Stored
from evis.models.sites import Site, SiteSpec
from evis.models.tasks import Context, ContextSpec, NextVersion, Task, TaskSpec
from evis.models.tokens import NewToken, Role, SignIn, Token, TokenRequest
from evis.models.workers import Heartbeat, Lease, Receipt, Report, Worker, WorkerSpec
from evis.transport import Transport, path


class Client(AnswerCalls, HistoryCalls):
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

    def next_task(self, old: str, name: str, policy: str) -> Task:
        """A task like ``old`` for a new policy. It learns from ``old``, and has its sites."""
        version = NextVersion(name=name, policy=policy)
        return self.http.call(Task, "POST", path("tasks", old, "next"), version)

    def task(self, name: str) -> Task:
        return self.http.call(Task, "GET", path("tasks", name))

    def tasks(self, retired: bool = False) -> Iterator[Task]:
        return self.http.items(Page[Task], "tasks", retired=retired)

    def retire_task(self, name: str) -> None:
        """Withdraw its answers, cancel its searches and refuse new ones. Rollouts are kept."""
        self.http.send("DELETE", path("tasks", name))

    def restore_task(self, name: str) -> None:
        self.http.send("POST", path("tasks", name, "restore"))

    def put_context(self, name: str, spec: ContextSpec | None = None) -> Context:
        """Create or update a context. Without ``spec``, one that exists is left as it is."""
        given = spec.model_dump_json(exclude_unset=True, exclude={"name"}) if spec else "{}"
        reply = self.http.send("PUT", path("contexts", name), given.encode())
        return Context.model_validate_json(reply.data)

    def context(self, name: str) -> Context:
        return self.http.call(Context, "GET", path("contexts", name))

    def contexts(self, retired: bool = False) -> Iterator[Context]:
        return self.http.items(Page[Context], "contexts", retired=retired)

    def context_changed(
        self, name: str, reason: str | None = None, attributes: dict[str, Any] | None = None
    ) -> Context:
        """Withdraw its answers, and have new searches leave out what has run in it so far."""
        change = ContextChange(reason=reason, attributes=attributes)
        return self.http.call(Context, "POST", path("contexts", name, "changed"), change)

    def retire_context(self, name: str) -> None:
        """Withdraw its answers, cancel its searches and refuse new ones. Rollouts are kept."""
        self.http.send("DELETE", path("contexts", name))

    def restore_context(self, name: str) -> None:
        self.http.send("POST", path("contexts", name, "restore"))

    def put_site(self, task: str, context: str, spec: SiteSpec) -> Site:
        """Replace what is known of the floor. An answer that it blocks is withdrawn."""
        return self.http.call(Site, "PUT", path("tasks", task, "contexts", context, "site"), spec)

    def site(self, task: str, context: str) -> Site:
        return self.http.call(Site, "GET", path("tasks", task, "contexts", context, "site"))

    def remove_site(self, task: str, context: str) -> None:
        self.http.send("DELETE", path("tasks", task, "contexts", context, "site"))

    def add_rollouts(
        self, records: Iterable[RolloutRecord], *, keep_out_of_range: bool = False
    ) -> int:
        """Store history, all or nothing, and return how many rollouts that was."""
        rollouts = list(islice(records, limits.BATCH + 1))
        batch = RolloutBatch(rollouts=rollouts, keep_out_of_range=keep_out_of_range)
        # With every empty field spelled out, a full batch would be over the limit on a body.
        body = batch.model_dump_json(exclude_defaults=True).encode()
        return self.http.call(Stored, "POST", path("rollouts"), body).stored

    def rollouts(
        self, task: str | None = None, context: str | None = None, search: int | None = None
    ) -> Iterator[Rollout]:
        return self.http.items(Page[Rollout], "rollouts", task=task, context=context, search=search)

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
        self,
        group_by: Grouping = "task",
        task: str | None = None,
        rate: float | None = None,
        *,
        sort: Sorting = "name",
        reverse: bool = False,
    ) -> Costs:
        """Every line of one view. ``rate`` is money for an hour of robot or simulator time."""
        query = {"group_by": group_by, "task": task, "rate": rate, "limit": limits.PAGE}
        query |= {"sort": sort, "reverse": reverse}
        costs = self.http.call(Costs, "GET", path("costs"), None, **query)
        while costs.next is not None:
            page = self.http.call(Costs, "GET", path("costs"), None, cursor=costs.next, **query)
            costs.items += page.items
            costs.next = page.next
        return costs

    def costs_as_csv(
        self,
        group_by: Grouping = "task",
        task: str | None = None,
        rate: float | None = None,
        *,
        sort: Sorting = "name",
        reverse: bool = False,
    ) -> str:
        """The same lines and their total, as the text of a CSV file."""
        query = {"group_by": group_by, "task": task, "rate": rate, "sort": sort, "reverse": reverse}
        return self.http.send("GET", path("costs", "csv"), query=query).data.decode()

    def cost_by_history(self, task: str | None = None) -> list[HistoryBand]:
        """What ended searches cost, by how much history they learned from."""
        return self.http.call(CostByHistory, "GET", path("costs", "history"), task=task).items

    def create_token(self, name: str, role: Role, contexts: list[str] | None = None) -> NewToken:
        """A robot token needs the ``contexts`` in which it may act."""
        request = TokenRequest(name=name, role=role, contexts=contexts)
        return self.http.call(NewToken, "POST", path("tokens"), request)

    def tokens(self) -> Iterator[Token]:
        return self.http.items(Page[Token], "tokens")

    def sign_in(self) -> SignIn:
        """A short-lived stand-in for this client's token, for a link to the dashboard."""
        return self.http.call(SignIn, "POST", path("sign-ins"))

    def revoke_token(self, name: str) -> None:
        self.http.send("DELETE", path("tokens", name))
