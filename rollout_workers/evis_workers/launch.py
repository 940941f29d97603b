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
from evis_workers import manual
from evis_workers.checks import machine_checks, supervised_simulation
from evis_workers.choice import Chooser, runnable
from evis_workers.functions import load_function
from evis_workers.loop import run_worker
from evis_workers.options import DEADLINE_SECONDS, Options
from evis_workers.patience import Stopped, in_background, persist
from evis_workers.reports import RolloutFunction
from evis_workers.robocasa.assets import installed_assets
from evis_workers.simulation import Simulation
from evis_workers.supervised import Supervised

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
            child = stack.enter_context(supervised_simulation(options, abort))
            job = _simulate(options, client, stop, child)
        elif options.replay:
            job = _replay(options, client, stop)
        elif options.function is None:
            job = _Job(manual.ask_operator, options.tasks, options.policy_name)
        elif options.deadline or options.recycle:
            build = partial(load_function, options.function)
            deadline, recycle = options.deadline or DEADLINE_SECONDS, options.recycle or sys.maxsize
            child = stack.enter_context(Supervised(build, deadline, recycle, abort=abort))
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


def _simulate(options: Options, client: Client, stop: threading.Event, child: Supervised) -> _Job:
    for check in machine_checks(options, child):
        if check.needed:
            log.info("%s: %s", check.name.capitalize(), persist(check.run, stop))
    # Only the download can be missing: stand-ins are made wherever a context asks for them.
    assets = "stand-in" if installed_assets() == "stand-in" else None
    if options.policy is None:
        return _Job(child, Chooser(options, client, None).tasks, options.policy_name, assets=assets)

    try_policy = partial(child.apply, Simulation.try_policy)
    chooser = Chooser(options, client, persist(try_policy, stop).kind)
    persist(chooser.tasks, stop)
    name = chooser.policy_name
    log.info("Rollouts will be recorded as the policy %s", name)
    return _Job(
        lambda lease: child(lease.model_copy(update={"policy": name})),
        chooser.tasks,
        name,
        assets=assets,
        ready=try_policy,
    )


def _replay(options: Options, client: Client, stop: threading.Event) -> _Job:
    from evis_workers.replay import ReplayRunner

    runner = ReplayRunner()

    def check(task: Task) -> None:
        runner.recording(task.name)

    tasks = [task.name for task in persist(partial(runnable, client, options.tasks, check), stop)]
    contexts = sorted({context for task in tasks for context in runner.recording(task).contexts})
    log.info("Outcomes are drawn from recordings: nothing is simulated")
    return _Job(runner, tasks, options.policy_name, contexts)
