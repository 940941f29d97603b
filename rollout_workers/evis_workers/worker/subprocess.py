"""Keep an object in a child process, where it can hang, crash or leak without harm."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

import psutil

from evis.errors import EvisError
from evis.limits import MEBIBYTE
from evis.models.workers import Lease, Report
from evis_workers.errors import NotReady, Stopped, unrelated_errors
from evis_workers.worker.reports import attempt, explain

_START_SECONDS = 600.0
_CLEAN_UP_SECONDS = 5.0


class ChildLost(EvisError):
    """The child died or was killed. The next call starts another."""


class Subprocess:
    """A rollout function, built by ``build`` and run in a process of its own.

    Args:
        build: Called in each new child. It must be picklable.
        deadline: Seconds after which a rollout is killed. Heartbeats show life, not progress.
        recycle: Rollouts after which the child is replaced, for leaks that RSS does not show.
        growth: Bytes that the child may grow after its first rollout before it is replaced.
        abort: Once it is set, the call in progress is interrupted and raises `Stopped`.
    """

    def __init__(
        self,
        build: Callable[[], Any],
        deadline: float,
        recycle: int,
        growth: int = 1024 * MEBIBYTE,
        abort: threading.Event | None = None,
    ) -> None:
        self._build = build
        self._deadline = deadline
        self._recycle = recycle
        self._growth = growth
        self._abort = abort or threading.Event()
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._rollouts = self._first_size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __call__(self, lease: Lease) -> Report:
        with unrelated_errors():
            self._running()
        report: Report = self._exchange((attempt, lease), self._deadline)
        self._rollouts += 1
        size = self._size()
        self._first_size = self._first_size or size
        worn = self._rollouts >= self._recycle or size > self._first_size + self._growth
        # An exception can leave a simulator or its GL context broken for good.
        if worn or report.outcome == "error":
            self.close()
        return report

    def start(self) -> None:
        """Build the object now rather than at the first call, so that a fault shows early."""
        self._running()

    def apply(self, function: Callable[..., Any], *arguments: object) -> Any:
        """``function(the built object, *arguments)``, computed in the child."""
        return self._exchange((function, *arguments), max(self._deadline, _START_SECONDS))

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            process, connection = child
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
            connection.close()

    def _size(self) -> int:
        try:
            return psutil.Process(self._child[0].pid).memory_info().rss if self._child else 0
        except psutil.Error:
            return 0

    def _running(self) -> tuple[subprocess.Popen[bytes], Connection]:
        if self._child and self._child[0].poll() is not None:
            self.close()
        return self._child or self._start()

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = socket.socketpair()
        # Physics is single-threaded, and idle BLAS threads would spin on other workers' cores.
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        environment.pop("EVIS_TOKEN", None)
        with theirs:
            # In its own session Ctrl-C misses it, and what it starts can be killed with it.
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as m; m.serve({theirs.fileno()})"],
                stdin=subprocess.PIPE,
                stdout=2,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )
        child = self._child = process, Connection(ours.detach())
        self._rollouts = self._first_size = 0
        try:
            self._exchange(self._build, _START_SECONDS)
        except EvisError:
            self.close()
            raise
        return child

    def _exchange(self, request: object, seconds: float) -> Any:
        process, connection = self._running()
        try:
            connection.send(request)
            deadline = time.monotonic() + seconds
            while not connection.poll(0.1):
                if self._abort.is_set():
                    raise Stopped
                if time.monotonic() > deadline:
                    raise ChildLost(
                        f"The process that runs rollouts did not start within {seconds:g} s."
                        if request is self._build
                        else f"The rollout was killed at its deadline of {seconds:g} s. "
                        "If rollouts do take that long, raise --deadline."
                    )
            reply = connection.recv()
        except BaseException as error:
            if isinstance(error, Stopped | KeyboardInterrupt):
                _interrupt(process)
            self.close()
            if not isinstance(error, EOFError | OSError):
                raise
            code = process.returncode
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise ChildLost(
                f"The process that runs rollouts died ({cause}). See the worker's log, "
                "and check that the machine has memory to spare."
            ) from None
        if isinstance(reply, EvisError):
            raise reply
        return reply


def _interrupt(process: subprocess.Popen[bytes]) -> None:
    """Pass Ctrl-C on, so that a function's own `finally` can stop its robot before the kill."""
    process.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
        process.wait(_CLEAN_UP_SECONDS)


def serve(descriptor: int) -> None:
    """The child's side. It unpickles only what its parent sends, over a socket with no name."""
    connection = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_die_with_parent, args=[lifeline], daemon=True).start()
    # Service managers signal every process of a unit; when a rollout ends is the parent's call.
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(EOFError, KeyboardInterrupt):
        _answer(connection)


def _answer(connection: Connection) -> None:
    subject = None
    while True:
        reply = None
        message = connection.recv_bytes()
        try:
            request = pickle.loads(message)
            if subject is None:
                subject = request()
            else:
                reply = request[0](subject, *request[1:])
        except Exception as error:
            reply = (NotReady if isinstance(error, NotReady) else EvisError)(explain(error))
        connection.send(reply)


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)
