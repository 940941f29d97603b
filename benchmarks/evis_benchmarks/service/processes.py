"""A throwaway PostgreSQL and `evis serve`, as processes on loopback. The tests use them too."""

import os
import secrets
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Self

import psutil
import psycopg

from evis import Client, EvisError, Unavailable

_START_SECONDS = 120


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until_up(process: subprocess.Popen[bytes], answers: Callable[[], bool], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not answers():
        if process.poll() is not None or time.monotonic() > deadline:
            raise EvisError(f"{process.args!r} did not start:\n{log.read_text()[-2000:]}")
        time.sleep(0.05)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def postgres_programs() -> Path | None:
    """The folder of initdb and postgres: on PATH, or where Debian keeps it."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


class Postgres:
    """A server with PostgreSQL's default durability, in a temporary folder."""

    def __init__(self) -> None:
        programs = postgres_programs()
        if programs is None:
            raise EvisError("PostgreSQL's initdb is not on PATH. Install the PostgreSQL server.")
        self.programs = programs
        self._folder = Path(tempfile.mkdtemp(prefix="evis-postgres-"))
        self._log = self._folder / "log"
        self._password = secrets.token_hex(16)
        self._port = free_port()
        (self._folder / "password").write_text(self._password)
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        options = ("--no-sync", "--username=evis", "--pwfile=password", "--auth=password")
        self._spawn("initdb", *options, "--encoding=UTF8", "--locale=C", "data").wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        # SIGQUIT is quick too, and lets the server free its shared memory.
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self._folder)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://evis:{self._password}@127.0.0.1:{self._port}/{database}"

    def new_database(self) -> str:
        name = f"evis_{secrets.token_hex(6)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}".encode())
        return self.url(name)

    def start(self) -> None:
        address = ("-h", "127.0.0.1", "-p", str(self._port), "-k", "")
        self._process = self._spawn("postgres", "-D", "data", *address)
        wait_until_up(self._process, self._answers, self._log)

    def kill(self) -> None:
        """SIGKILL for every process of the server, so that the next start is a crash recovery."""
        # Stopped first, so that it starts no new process meanwhile.
        self._process.send_signal(signal.SIGSTOP)
        children = psutil.Process(self._process.pid).children()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        self._process.kill()
        self._process.wait()
        # A new server refuses to start while one of these holds the old one's shared memory.
        while any(map(_is_alive, children)):
            time.sleep(0.01)

    def _spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with self._log.open("ab") as log:
            command = [str(self.programs / program), *arguments]
            return subprocess.Popen(
                command, cwd=self._folder, user=self._user, stdout=log, stderr=log
            )

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True


def database_server(kind: str) -> AbstractContextManager[Postgres | None]:
    return Postgres() if kind == "postgres" else nullcontext()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="evis-bench-") as folder:
        yield Path(folder)


def milliseconds(action: Callable[[], object], repeats: int = 1) -> float:
    """The median time of an action."""
    return 1000 * statistics.median(timeit.repeat(action, "gc.enable()", repeat=repeats, number=1))


class ServiceProcess:
    """`evis serve`, which can be killed and started again on the same port."""

    def __init__(self, database_url: str, folder: Path, *options: str) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.token = secrets.token_hex(16)
        self.log = folder / f"service-{port}.log"
        self._command = [sys.executable, "-m", "evis_cli", "serve", f"--port={port}", *options]
        self._settings = {"EVIS_TOKEN": self.token, "EVIS_DATABASE_URL": database_url}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def client(self) -> Client:
        return Client(self.url, self.token)

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=os.environ | self._settings, stdout=log, stderr=log
            )
        wait_until_up(self.process, self._answers, self.log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def peak_bytes(self) -> int:
        """The most memory that it has held, as Linux tells it."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])

    def cpu_seconds(self) -> float:
        times = psutil.Process(self.process.pid).cpu_times()
        return times.user + times.system

    def _answers(self) -> bool:
        try:
            self.client().http.send("GET", "/healthz")
        except Unavailable:
            return False
        return True
