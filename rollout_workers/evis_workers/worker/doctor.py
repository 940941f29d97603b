"""What is checked before a RoboCasa worker leases, and by `evis doctor`."""

import secrets
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from evis.client import Client
from evis.errors import EvisError, Refused
from evis.models.tasks import Task
from evis_workers.worker.comparison import verdict
from evis_workers.worker.options import DEADLINE_SECONDS, Options
from evis_workers.worker.simulation import Simulation
from evis_workers.worker.subprocess import Subprocess
from evis_workers.worker.task_selection import TaskSelector

# Render contexts leak GPU memory, which RSS does not show.
_ROLLOUTS_WITH_GL = 200
_ROLLOUTS_WITHOUT_GL = 5000


class Check(NamedTuple):
    name: str
    run: Callable[[], str]
    needed: bool = True
    after: tuple[str, ...] = ()
    """The checks without which this one could only repeat their fault."""


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "note", "failed"]
    detail: str


def simulation_process(options: Options, abort: threading.Event | None = None) -> Subprocess:
    return Subprocess(
        # One session outlives the children, as RLDX-1's server never forgets any.
        partial(Simulation, options, f"evis-{secrets.token_hex(8)}"),
        options.deadline or DEADLINE_SECONDS,
        options.recycle or (_ROLLOUTS_WITH_GL if options.renders else _ROLLOUTS_WITHOUT_GL),
        abort=abort,
    )


def machine_checks(options: Options, child: Subprocess) -> list[Check]:
    loaded = ("simulator",)
    drawn = ("simulator", "rendering") if options.renders else loaded
    checks = [
        Check("simulator", partial(child.apply, Simulation.check_simulator)),
        Check("assets", partial(child.apply, Simulation.check_assets), after=loaded),
        Check(
            "rendering", partial(child.apply, Simulation.check_rendering), options.renders, loaded
        ),
        Check("kitchen", partial(child.apply, Simulation.check_kitchen), after=drawn),
    ]
    if options.policy:
        checks.append(Check("policy", partial(child.apply, Simulation.check_policy)))
    return checks


def examine(
    options: Options, client: Client, compare_in: str | None = None, starts: int = 1
) -> Iterator[Finding]:
    """Run the checks, going on past failures. A service that is yet to start is only a note.

    In the context ``compare_in``, each task runs from so many ``starts`` through both loops.
    """
    if compare_in and not options.tasks:
        raise EvisError("--compare needs the task to run, as --task NAME.")
    if compare_in and options.stock:
        raise EvisError("--compare runs both loops: leave out --stock.")

    def check_service() -> str:
        return f"{client.http.url} takes the token and has {sum(1 for _ in client.tasks())} tasks"

    def check_tasks() -> str:
        served = child.apply(Simulation.try_policy) if options.policy else None
        return ", ".join(TaskSelector(options, client, served).tasks())

    def check_build(task: Task) -> str:
        try:
            contexts = [client.context(name) for name in options.contexts]
            return str(child.apply(Simulation.check_task, task, contexts))
        except EvisError as error:
            raise EvisError(f"{task.name}: {error}") from error

    def checks() -> Iterator[Check]:
        yield from machine_checks(options, child)
        yield Check("service", check_service, needed=bool(options.tasks))
        yield Check("tasks", check_tasks, bool(options.tasks), after=("service", "policy"))
        for task in () if "service" in unmet else client.tasks():
            if "environment" in task.setup and task.name in (options.tasks or [task.name]):
                yield Check("task", partial(check_build, task), after=("kitchen",))
        yield from comparisons

    def check_loops(name: str, context: str) -> str:
        run = partial(child.apply, Simulation.compare, client.task(name), client.context(context))
        return verdict(f"{name} in {context}", [run(seed) for seed in range(starts)])

    comparisons = [
        Check("loops", partial(check_loops, name, compare_in), after=("kitchen", "tasks", "task"))
        for name in options.tasks
        if compare_in
    ]
    unmet: set[str] = set()
    with simulation_process(options) as child:
        child.start()
        for check in checks():
            if unmet.intersection(check.after):
                unmet.add(check.name)
                continue
            try:
                yield Finding(check.name, "ok", check.run())
            except EvisError as error:
                unmet.add(check.name)
                serious = check.needed or isinstance(error, Refused)
                yield Finding(check.name, "failed" if serious else "note", str(error))
