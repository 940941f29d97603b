"""Run `evis import` and `evis export` against a live service, and watch what they cost."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from evis import Dimension, RolloutRecord, TaskSpec
from evis.limits import MEBIBYTE
from evis_benchmarks.service.processes import ServiceProcess, database_server, milliseconds, scratch
from evis_benchmarks.service.world import new_database

_SPACE = [Dimension(name=name, low=-1, high=1) for name in ("x", "y", "yaw")]
_CONTEXTS = 1000
_PROBE = RolloutRecord(
    task="bench", context="probe", configuration={"x": 0, "y": 0, "yaw": 0}, outcome="failure"
)


def measure(
    rows: int, form: str, databases: Sequence[str], say: Callable[[str], None]
) -> dict[str, float]:
    figures: dict[str, float] = {}
    with scratch() as folder:
        file = folder / f"history.{form}"
        _write_history(file, rows)
        for kind in databases:
            with ExitStack() as stack:
                postgres = stack.enter_context(database_server(kind))
                url = new_database(postgres, file.with_name("evis.db"))
                service = stack.enter_context(ServiceProcess(url, file.parent))
                for step, costs in _steps(service, file, rows):
                    say(f"{kind} {step}: {costs}")
                    figures |= {f"{step}.{kind}.{name}": value for name, value in costs.items()}
    return figures


def _write_history(file: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "context": "kitchen-"
            + pl.Series(random.integers(_CONTEXTS, size=rows)).cast(pl.String),
            **{axis.name: random.uniform(-1, 1, rows) for axis in _SPACE},
            "success": random.random(rows) < 0.3,
            "seed": np.arange(rows),
        }
    )
    writers = {".csv": table.write_csv, ".jsonl": table.write_ndjson}
    writers.get(file.suffix, table.write_parquet)(file)  # type: ignore[operator]


def _steps(
    service: ServiceProcess, file: Path, rows: int
) -> Iterator[tuple[str, dict[str, float]]]:
    with service.client() as client:
        client.put_task("bench", TaskSpec(policy="none", space=_SPACE))
        client.put_context("probe")
        for step in ("import", "again"):
            yield step, _watch(service, "import", str(file), "--task=bench")
            if (stored := sum(made.stored for made in client.imports())) != rows:
                raise RuntimeError(f"{stored} rollouts are stored of {rows}")
        yield "export", _watch(service, "export", str(file.with_stem("export")), "--task=bench")
        yield "undo", _watch(service, "imports", "undo", str(next(client.imports()).id))


def _watch(service: ServiceProcess, *arguments: str) -> dict[str, float]:
    """Time, the memory of the command, service and reader together, and a writer's longest wait."""
    environment = os.environ | {"EVIS_URL": service.url, "EVIS_TOKEN": service.token}
    command = [sys.executable, "-m", "evis_cli", *arguments]
    started, cpu, peak = time.perf_counter(), _cpu_of_descendants(), 0
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as cli,
        ThreadPoolExecutor(1) as thread,
    ):
        wait = thread.submit(_longest_write, service, cli)
        server, user = psutil.Process(service.process.pid), psutil.Process(cli.pid)
        while cli.poll() is None:
            with suppress(psutil.NoSuchProcess):
                processes = (user, server, *server.children())
                peak = max(peak, sum(process.memory_info().rss for process in processes))
            time.sleep(0.05)
        seconds = time.perf_counter() - started
    if cli.returncode:
        raise RuntimeError(f"evis {arguments[0]} ended with status {cli.returncode}")
    return {
        "seconds": round(seconds, 1),
        "cpu_seconds": round(_cpu_of_descendants() - cpu, 1),
        "peak_mib": round(peak / MEBIBYTE),
        "longest_write_seconds": round(wait.result(), 2),
    }


def _cpu_of_descendants() -> float:
    """The CPU time of the command, service, reader and database, whether running or ended."""
    me = psutil.Process()
    seconds = me.cpu_times().children_user + me.cpu_times().children_system
    for process in me.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _longest_write(service: ServiceProcess, cli: subprocess.Popen[bytes]) -> float:
    """Storing one rollout takes the lock that a worker's report takes."""
    longest = 0.0
    with service.client() as client:
        while cli.returncode is None:
            longest = max(longest, milliseconds(lambda: client.add_rollouts([_PROBE])) / 1000)
            time.sleep(0.25)
    return longest
