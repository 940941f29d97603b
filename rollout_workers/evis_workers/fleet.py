"""Workers on one machine. Each is a thread for HTTP and a child process for rollouts."""

import threading
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import replace
from functools import partial

from evis.client import Client
from evis.errors import EvisError
from evis_workers.launch import work
from evis_workers.loop import default_name
from evis_workers.options import DEADLINE_SECONDS, Options
from evis_workers.patience import in_background


def members(options: Options, count: int) -> list[Options]:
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
    workers = [in_background(partial(one, member)) for member in members(options, count)]
    try:
        running = set(workers)
        # In short waits, since a signal that reaches another thread does not end an untimed one.
        while running:
            done, running = wait(running, timeout=0.2, return_when=FIRST_EXCEPTION)
            for worker in done:
                worker.result()
    finally:
        stop.set()
        abort.set()
        wait(workers)
