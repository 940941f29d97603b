"""From an operator's options to a running worker."""

import logging
import math
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial

from evis.client import Client
from evis.models.tasks import Task
from evis_workers.errors import Stopped
from evis_workers.robocasa.assets import installed_assets
from evis_workers.runners import manual
from evis_workers.runners.function import load_function
from evis_workers.worker.doctor import machine_checks, simulation_process
from evis_workers.worker.loop import run_worker, warn_of_assumed_policy
from evis_workers.worker.options import Options
from evis_workers.worker.retries import retry
from evis_workers.worker.shutdown import in_background
from evis_workers.worker.simulation import Simulation
from evis_workers.worker.subprocess import Subprocess
from evis_workers.worker.task_selection import TaskSelector, runnable

log = logging.getLogger(__name__)


def work(
    options: Options, client: Client, stop: threading.Event, abort: threading.Event | None = None
) -> int:
    """Check the machine, then run rollouts until ``stop``. Returns how many were reported.

    Setting ``abort`` as well interrupts a rollout that is in a child process, and hands it back.
    """
    job = partial(
        run_worker,
        tasks=options.tasks,
        client=client,
        name=options.name,
        stop=stop,
        contexts=options.contexts or None,
        policy=options.policy_name,
        lease_seconds=options.lease_seconds or (manual.LEASE_SECONDS if options.manual else None),
        max_rollouts=options.max_rollouts,
    )
    with suppress(Stopped):
        if options.simulates:
            with simulation_process(options, abort) as child:
                return _simulate(job, options, client, stop, child)
        if options.replay:
            return _replay(job, options, client, stop)
        if options.function is None:
            return job(manual.ask_operator)
        build = partial(load_function, options.function)
        if not (options.deadline or options.recycle or options.in_fleet):
            return job(build())
        # It may be driving a robot, so only the operator can say when to kill it.
        deadline, recycle = options.deadline or math.inf, options.recycle or sys.maxsize
        with Subprocess(build, deadline, recycle, abort=abort) as child:
            child.start()
            return job(child)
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


def _simulate(
    job: partial[int], options: Options, client: Client, stop: threading.Event, child: Subprocess
) -> int:
    for check in machine_checks(options, child):
        if check.needed:
            log.info("%s: %s", check.name.capitalize(), retry(check.run, stop))
    # Only the download can be missing: stand-ins are made wherever a context asks for them.
    assets = "stand-in" if installed_assets() == "stand-in" else None
    if options.policy is None:
        return job(child, tasks=TaskSelector(options, client, None).tasks, assets=assets)

    try_policy = partial(child.apply, Simulation.try_policy)
    served = retry(try_policy, stop)
    selector = TaskSelector(options, client, served)
    tasks = retry(selector.tasks, stop)
    name = selector.policy_name
    if not (options.policy_name or served.policy):
        warn_of_assumed_policy(name, tasks)
    job = partial(job, tasks=selector.tasks, policy=name, assets=assets, ready=try_policy)
    return job(lambda lease: child(lease.model_copy(update={"policy": name})))


def _replay(job: partial[int], options: Options, client: Client, stop: threading.Event) -> int:
    from evis_workers.runners.replay import ReplayRunner

    runner = ReplayRunner()

    def check(task: Task) -> None:
        runner.recording(task.name)

    tasks = [task.name for task in retry(partial(runnable, client, options.tasks, check), stop)]
    contexts = sorted({context for task in tasks for context in runner.recording(task).contexts})
    log.info("Outcomes are drawn from recordings: nothing is simulated")
    return job(runner, tasks=tasks, contexts=options.contexts or contexts)
