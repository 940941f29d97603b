"""The worker loop: lease, run, report, and outlast whatever goes wrong in between."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from pydantic import ValidationError

from evis.client import Client
from evis.errors import EvisError, LeaseLost, NotFound, Unavailable, describe
from evis.models.workers import Lease, Report, WorkerSpec
from evis_workers.errors import Stopped
from evis_workers.worker.outbox import Outbox
from evis_workers.worker.reports import RolloutFunction, attempt
from evis_workers.worker.retries import backoff, retry
from evis_workers.worker.shutdown import stop_on_sigterm, unless_stopped

log = logging.getLogger(__name__)

_POLL_SECONDS = 10.0
# An idle worker asks ever less often, up to just under a proxy's usual timeout.
_LONGEST_POLL = 50.0
_BEATS_PER_LEASE = 4
_LONGEST_BEAT = 15.0


def default_name() -> str:
    """The same after a restart, so that the worker keeps its row and its line of costs."""
    return socket.gethostname()


def warn_of_assumed_policy(policy: str | None, tasks: Sequence[str]) -> None:
    log.warning(
        "This worker does not say which policy it runs, so its rollouts of %s join the history of "
        "%r. If it runs another version, stop it now. Name the policy with --policy-name, or "
        "run_worker(policy=...), and a task of any other is refused.",
        *(", ".join(tasks), policy),
    )


def run_worker(
    run: RolloutFunction,
    tasks: Sequence[str] | Callable[[], Sequence[str]],
    client: Client | None = None,
    name: str | None = None,
    stop: threading.Event | None = None,
    *,
    contexts: Sequence[str] | None = None,
    policy: str | None = None,
    assets: str | None = None,
    lease_seconds: float | None = None,
    max_rollouts: int | None = None,
    ready: Callable[[], object] | None = None,
    outbox: Path | None = None,
) -> int:
    """Run the rollouts of ``tasks`` until stopped, and return how many were reported.

    Ctrl-C hands the current rollout back and is raised again.

    Args:
        run: Runs one lease, in the calling thread. It returns True, False, "success", "failure",
            "infeasible" or a `Report`. Anything else, or an exception, is reported as an error.
            The rollout is then run again, and bounds count it as a failure unless it was raised
            inside `unrelated_errors`.
        tasks: Their names, or a function that gives them and is asked again when work runs out.
        client: By default, the service at EVIS_URL.
        name: For people to read. By default, the host's name.
        stop: Once it is set, the worker finishes its rollout and returns. By default, SIGTERM.
        contexts: Where this worker can run. By default, anywhere.
        policy: The policy that ``run`` runs. The service refuses a task that names another.
            Without it, the worker warns whose history it adds to.
        assets: A label for the simulator's assets. Contexts with other assets are not offered.
        lease_seconds: How long the worker may be out of touch before its rollout goes to another.
        max_rollouts: Return after this many reports.
        ready: Called after an error. While it raises an `EvisError`, nothing is leased.
        outbox: The folder where results wait for the service.

    Raises:
        Refused: if the service refuses the worker's token, tasks or policy.
    """

    def describe_worker() -> WorkerSpec:
        try:
            return WorkerSpec(
                name=name or default_name(),
                tasks=_names(tasks() if callable(tasks) else tasks),
                contexts=None if contexts is None else _names(contexts),
                policy=policy,
                assets=assets,
                lease_seconds=lease_seconds,
            )
        except ValidationError as error:
            raise EvisError(describe(error.errors())) from error

    reported = errors_in_a_row = 0
    warn_once = cache(lambda policy, task: warn_of_assumed_policy(policy, [task]))
    with ExitStack() as stack, suppress(Stopped):
        client = client or stack.enter_context(Client())
        stop = stop or stack.enter_context(stop_on_sigterm())
        results = Outbox(client, stop, outbox)
        results.flush()
        for worker_id, lease in _leases(client, describe_worker, stop):
            with _held(client, worker_id, lease):
                report = attempt(run, lease)
            if report.provenance.policy is None and policy is not None:
                report.provenance = report.provenance.model_copy(update={"policy": policy})
            elif report.provenance.policy is None and report.outcome != "error":
                warn_once(lease.policy, lease.task)
            report = results.deliver(lease, report)
            _log(lease, report)
            reported += 1
            if reported == max_rollouts:
                _retire(client, worker_id)
                break
            errors_in_a_row = errors_in_a_row + 1 if report.outcome == "error" else 0
            # Standing back lets a healthy worker take the rollout before errors pause the search.
            if errors_in_a_row and not stop.wait(backoff(errors_in_a_row)) and ready:
                retry(ready, stop, when=lambda error: isinstance(error, EvisError))
    return reported


def _names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _leases(
    client: Client, describe_worker: Callable[[], WorkerSpec], stop: threading.Event
) -> Iterator[tuple[str, Lease]]:
    """Leases until ``stop``, registering again if the tasks change or the service forgets us."""
    while not stop.is_set():
        spec = retry(describe_worker, stop)
        worker = retry(partial(client.register, spec), stop)
        log.info("Worker %s is ready for %s", spec.name, ", ".join(spec.tasks))
        wait = _POLL_SECONDS
        with suppress(NotFound):
            while not stop.is_set():
                lease = _next_lease(client, worker.id, wait, stop)
                wait = _POLL_SECONDS if lease else min(2 * wait, _LONGEST_POLL)
                if lease:
                    yield worker.id, lease
                elif _has_changed(spec, describe_worker):
                    break
            _retire(client, worker.id)


def _has_changed(spec: WorkerSpec, describe_worker: Callable[[], WorkerSpec]) -> bool:
    try:
        return describe_worker() != spec
    except Unavailable:
        return False
    except EvisError:
        return True


def _next_lease(client: Client, worker_id: str, wait: float, stop: threading.Event) -> Lease | None:
    # Asking again under one key recovers a lease whose reply was lost.
    ask = partial(client.lease, worker_id, wait, secrets.token_hex(8))
    try:
        return unless_stopped(partial(retry, ask, stop), stop)
    except (Stopped, KeyboardInterrupt):
        # The poll that is left behind could still win a lease, which nobody would run.
        _retire(client, worker_id)
        raise


def _retire(client: Client, worker_id: str) -> None:
    with suppress(EvisError):
        client.retire(worker_id)


def _hand_back(client: Client, lease: Lease) -> None:
    # If this fails, the lease expires and the effect is the same.
    with suppress(EvisError):
        client.release(lease.id)
        log.info("Handed a rollout back")


@contextmanager
def _held(client: Client, worker_id: str, lease: Lease) -> Iterator[None]:
    """Keep a lease alive from another thread, and if interrupted hand it back and leave."""
    done = threading.Event()

    def beat() -> None:
        wanted = True
        while not done.wait(min(lease.lease_seconds / _BEATS_PER_LEASE, _LONGEST_BEAT)):
            try:
                was_wanted, wanted = wanted, client.heartbeat(lease.id).wanted
                # It is left to finish: cutting off slow rollouts would drop mostly failures.
                if was_wanted and not wanted:
                    log.warning(
                        "Search %d has ended. This rollout only adds history.", lease.search
                    )
            except (LeaseLost, NotFound):
                return  # The report is sent all the same, so that its cost is counted.
            except EvisError as error:
                log.debug("Missed a heartbeat: %s", error)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    except BaseException:
        _hand_back(client, lease)
        _retire(client, worker_id)
        raise
    finally:
        done.set()


def _log(lease: Lease, report: Report) -> None:
    pose = " ".join(f"{axis}={value:.3g}" for axis, value in lease.configuration.items())
    log.log(
        logging.ERROR if report.outcome == "error" else logging.INFO,
        "%s in %s from %s: %s in %.1f s%s",
        *(lease.task, lease.context, pose, report.outcome, report.timings.total),
        f". {report.message}" if report.message else "",
    )
