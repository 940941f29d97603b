"""Run the application under uvicorn."""

import ctypes
import gc
import logging
import platform
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

import evis_migrations
from evis.errors import EvisError
from evis_service.answers import watching
from evis_service.api.app import create_app
from evis_service.api.service import Service
from evis_service.settings import Settings
from evis_storage.database import Database

_M_ARENA_MAX = -8
_OPEN_FILES = 8192
_SHUTDOWN_SECONDS = 30
_HANDOVER_SECONDS = 2
# Longer than a proxy's usual 60 s, so that the side which reuses a connection also closes it.
_KEEP_ALIVE_SECONDS = 75

log = logging.getLogger(__name__)


def _tune_process() -> None:
    # The matrices are small: BLAS threads would only spin against the request threads.
    threadpool_limits(1)
    # A request takes the interpreter back a dozen times, and a running fit makes it wait each time.
    sys.setswitchinterval(0.0005)
    # Spares each later collection a walk over everything that start-up made.
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        # With a heap for each thread, what one thread frees of a model is of no use to the next.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    if sys.platform != "win32":
        import resource

        # Each waiting request holds a socket, and the usual allowance is 1,024 files.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


@contextmanager
def _sole_service_of(database: Database) -> Iterator[None]:
    """SQLite cannot tell one process of another's work, so its waiting workers would miss that."""
    if not database.is_sqlite:
        yield
        return
    file = Path(str(database.url.database)).resolve()
    if not file.parent.is_dir():
        raise EvisError(f"Cannot open {file}: there is no folder {file.parent}.")
    try:
        held = FileLock(f"{file}.lock", thread_local=False).acquire(timeout=_HANDOVER_SECONDS)
    except Timeout:
        raise EvisError(
            f"Another service is using {file}. Stop it, or name another --database-url. "
            "For several service processes, use PostgreSQL."
        ) from None
    except OSError as error:
        raise EvisError(f"Cannot open {file}: {error.strerror}.") from None
    with held:
        yield


def _listening_on(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise EvisError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from None


class Server(uvicorn.Server):
    """A service with its schema ready and its port bound. Port 0 takes any free one."""

    def __init__(self, settings: Settings, host: str, port: int) -> None:
        self._service = Service(settings)
        with ExitStack() as stack:
            # The lock comes first, or an older service would have its file migrated under it.
            stack.enter_context(_sole_service_of(self._service.database))
            evis_migrations.prepare(self._service.database)
            watching.judge_migrated(self._service.database)
            self._socket = _listening_on(host, port)
            self._held = stack.pop_all()
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        super().__init__(
            uvicorn.Config(
                create_app(self._service),
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                backlog=4096,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            )
        )

    def serve_forever(self) -> None:
        """Until SIGTERM or SIGINT, after which it finishes the requests in hand."""
        _tune_process()
        log.info(f"Serving on {self.url}", extra={"action": "start", "url": self.url})
        self.run(sockets=[self._socket])

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Serve from a thread of this process while the block runs."""
        thread = threading.Thread(target=self.run, args=([self._socket],), daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.should_exit = True
            thread.join()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.long_polls.close()
        await super().shutdown(sockets)
        self._held.close()
        log.info("Stopped", extra={"action": "stop"})
