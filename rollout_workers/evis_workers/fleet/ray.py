"""Workers on a Ray cluster, which places them by CPU and GPU and restarts any that die."""

import logging
import os
import socket
import threading
from typing import Any
from urllib.parse import urlsplit

from evis.client import Client
from evis.errors import EvisError
from evis_workers.fleet.local import worker_options
from evis_workers.worker.launch import work
from evis_workers.worker.options import Options
from evis_workers.worker.shutdown import stop_on_sigterm

log = logging.getLogger(__name__)

_HAND_BACK_SECONDS = 10.0


class _Actor:
    """An actor. Ray calls `run` again on a new one whenever its process or its node dies."""

    def __init__(self, options: Options, environment: dict[str, str]) -> None:
        # Tokens travel as arguments, because Ray's dashboard shows runtime environments.
        os.environ.update(environment)
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        self._options = options
        self._stop, self._abort = threading.Event(), threading.Event()

    def run(self) -> str | None:
        """Returns the reason if the worker cannot work, which a restart would not mend."""
        try:
            with Client() as client:
                work(self._options, client, self._stop, self._abort)
        except EvisError as error:
            return f"{self._options.name} on {socket.gethostname()}: {error}"
        return None

    def stop(self, now: bool) -> None:
        self._stop.set()
        if now:
            self._abort.set()


def work_on_ray(
    options: Options, count: int, address: str, cpus: float, gpus: float, grace: float | None
) -> None:
    """Keep ``count`` workers on the cluster until SIGTERM or Ctrl-C, or until all have ended."""
    fleet, environment = worker_options(options, count), _environment()
    ray = _join(address)
    try:
        _check_room(ray, count, {"CPU": cpus, "GPU": gpus})
        kind = ray.remote(
            num_cpus=cpus, num_gpus=gpus, max_restarts=-1, max_task_retries=-1, max_concurrency=2
        )(_Actor)
        actors = [kind.remote(each, environment) for each in fleet]
        running = [actor.run.remote() for actor in actors]
        # Only now, as joining a cluster installs Ray's own handler.
        with stop_on_sigterm(grace) as stop:
            try:
                faults = _watch(ray, actors, running, stop)
            finally:
                _tell(actors, now=True)
                ray.wait(running, num_returns=count, timeout=_HAND_BACK_SECONDS)
        if faults:
            raise EvisError(f"{len(faults)} of {count} workers could not work. {faults[0]}")
    finally:
        ray.shutdown()


def _environment() -> dict[str, str]:
    """What a node needs to reach the service. Fails here, once, if the token is refused."""
    with Client() as client:
        next(client.tasks(), None)
        found = {
            "EVIS_URL": client.http.url,
            "EVIS_TOKEN": client.http.token,
            "EVIS_POLICY_TOKEN": os.environ.get("EVIS_POLICY_TOKEN"),
        }
    return {name: value for name, value in found.items() if value}


def _join(address: str) -> Any:
    if address != "auto":
        try:
            # Ray itself would try a wrong address for many minutes.
            url = urlsplit(address if "://" in address else f"//{address}")
            if url.port is None:
                raise ValueError("no port")
            socket.create_connection((url.hostname, url.port), timeout=10).close()
        except (OSError, ValueError) as error:
            raise EvisError(
                f"No Ray cluster answers at {address} ({error}). Give the HOST:PORT that "
                "`ray start --head` printed, or auto on one of the cluster's nodes."
            ) from error
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ModuleNotFoundError as error:
        raise EvisError("--ray needs evis[ray] installed, here and on every node.") from error
    try:
        ray.init(address, logging_level=logging.WARNING)
    except (ConnectionError, RuntimeError) as error:
        raise EvisError(f"Could not join the Ray cluster at {address}: {error}") from error
    return ray


def _check_room(ray: Any, count: int, wanted: dict[str, float]) -> None:
    for resource, each in wanted.items():
        if count * each > (there := ray.cluster_resources().get(resource, 0)):
            log.warning(
                "%d workers need %g %s and the cluster has %g: some will wait for more nodes.",
                *(count, count * each, resource, there),
            )


def _watch(ray: Any, actors: list[Any], running: list[Any], stop: threading.Event) -> list[str]:
    """Wait for every worker to end. One unfit node does not stop the others."""
    faults, told = [], False
    while running:
        if stop.is_set() and not told:
            _tell(actors, now=False)
            told = True
        ended, running = ray.wait(running, timeout=0.2)
        for call in ended:
            try:
                fault = ray.get(call)
            except ray.exceptions.RayError as error:
                fault = f"{error}\nEvery node needs this version of evis."
            if fault:
                log.error("%s", fault)
                faults.append(fault)
    return faults


def _tell(actors: list[Any], now: bool) -> None:
    for actor in actors:
        actor.stop.remote(now)
