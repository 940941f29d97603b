"""From an operator's options to a running worker."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from evis.client import Client
from evis.models.tasks import Task
from evis_workers.errors import Stopped
from evis_workers.robocasa.assets import installed_assets
from evis_workers.runners import manual
from evis_workers.runners.function import load_function
from evis_workers.worker.doctor import machine_checks, simulation_process
from evis_workers.worker.loop import run_worker
from evis_workers.worker.options import DEADLINE_SECONDS, Options
from evis_workers.worker.reports import RolloutFunction
from evis_workers.worker.retries import retry
from evis_workers.worker.shutdown import in_background
from evis_workers.worker.simulation import Simulation
from evis_workers.worker.subprocess import Subprocess
from evis_workers.worker.task_selection import TaskSelector, runnable

__all__ = ["Options", "work", "working"]

log = logging.getLogger(__name__)


@dataclass
class _Job:
    run: RolloutFunction
    tasks: Sequence[str] | Callable[[], Sequence[str]]
    policy: str | None
    contexts: Sequence[str] | None = None
    assets: str | None = None
    ready: Callable[[], object] | None = None


def work(
    options: Options, client: Client, stop: threading.Event, abort: threading.Event | None = None
) -> int:
    """Check the machine, then run rollouts until ``stop``. Returns how many were reported.

    Setting ``abort`` as well kills a rollout that is in a child process, and hands it back.
    """
    with ExitStack() as stack, suppress(Stopped):
        if options.simulates:
            child = stack.enter_context(simulation_process(options, abort))
            job = _simulate(options, client, stop, child)
        elif options.replay:
            job = _replay(options, client, stop)
        elif options.function is None:
            job = _Job(manual.ask_operator, options.tasks, options.policy_name)
        elif options.deadline or options.recycle:
            build = partial(load_function, options.function)
            deadline, recycle = options.deadline or DEADLINE_SECONDS, options.recycle or sys.maxsize
            child = stack.enter_context(Subprocess(build, deadline, recycle, abort=abort))
            child.start()
            job = _Job(child, options.tasks, options.policy_name)
        else:
            job = _Job(load_function(options.function), options.tasks, options.policy_name)
        return run_worker(
            job.run,
            job.tasks,
            client,
            options.name,
            stop,
            contexts=options.contexts or job.contexts,
            policy=job.policy,
            assets=job.assets,
            lease_seconds=options.lease_seconds
            or (manual.LEASE_SECONDS if options.manual else None),
            max_rollouts=options.max_rollouts,
            ready=job.ready,
        )
    return 0


@contextmanager
def working(options: Options, client: Client) -> Iterator[Future[int]]:
    """A worker in another thread, stopped at once on leaving. The future says why it ended."""
    stop = threading.Event()
    worker = in_background(lambda: work(options, client, stop, abort=stop))
    try:
        yield worker
    finally:
        stop.set()
        worker.exception()


def _simulate(options: Options, client: Client, stop: threading.Event, child: Subprocess) -> _Job:
    for check in machine_checks(options, child):
        if check.needed:
            log.info("%s: %s", check.name.capitalize(), retry(check.run, stop))
    # Only the download can be missing: stand-ins are made wherever a context asks for them.
    assets = "stand-in" if installed_assets() == "stand-in" else None
    if options.policy is None:
        return _Job(
            child, TaskSelector(options, client, None).tasks, options.policy_name, assets=assets
        )

    try_policy = partial(child.apply, Simulation.try_policy)
    selector = TaskSelector(options, client, retry(try_policy, stop).kind)
    retry(selector.tasks, stop)
    name = selector.policy_name
    log.info("Rollouts will be recorded as the policy %s", name)
    return _Job(
        lambda lease: child(lease.model_copy(update={"policy": name})),
        selector.tasks,
        name,
        assets=assets,
        ready=try_policy,
    )


def _replay(options: Options, client: Client, stop: threading.Event) -> _Job:
    from evis_workers.runners.replay import ReplayRunner

    runner = ReplayRunner()

    def check(task: Task) -> None:
        runner.recording(task.name)

    tasks = [task.name for task in retry(partial(runnable, client, options.tasks, check), stop)]
    contexts = sorted({context for task in tasks for context in runner.recording(task).contexts})
    log.info("Outcomes are drawn from recordings: nothing is simulated")
    return _Job(runner, tasks, options.policy_name, contexts)
