"""Workers on one machine. Each is a thread for HTTP and a child process for rollouts."""

import threading
from concurrent.futures import wait
from dataclasses import replace
from functools import partial

from evis.client import Client
from evis.errors import EvisError
from evis_workers.worker.launch import work
from evis_workers.worker.loop import default_name
from evis_workers.worker.options import DEADLINE_SECONDS, Options
from evis_workers.worker.shutdown import in_background, wait_for_all


def worker_options(options: Options, count: int) -> list[Options]:
    """The options of each worker in a fleet."""
    if options.manual:
        raise EvisError("--manual is one person at one terminal: leave out -n and --ray.")
    name = options.name or default_name()
    # A deadline puts a user's function in a process of its own, as simulators need.
    deadline = options.deadline or DEADLINE_SECONDS
    return [replace(options, name=f"{name}-{n + 1}", deadline=deadline) for n in range(count)]


def work_here(options: Options, count: int, stop: threading.Event) -> None:
    """Run ``count`` workers until ``stop``. Ctrl-C, or a fault in one, hands back all rollouts."""
    abort = threading.Event()

    def one(options: Options) -> None:
        with Client() as client:
            work(options, client, stop, abort)

    if count == 1:
        one(options)
        return
    workers = [in_background(partial(one, each)) for each in worker_options(options, count)]
    try:
        wait_for_all(workers)
    finally:
        stop.set()
        abort.set()
        wait(workers)
