"""Read files in a process of their own.

No header says truly how much memory a Parquet or JSON file unpacks to, so the process is watched
and ended at a limit. It also keeps the parsing, and any crash in it, out of the service.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
from pydantic import BaseModel

from evis.limits import MEBIBYTE
from evis.logs.contexts import read_descriptions
from evis.logs.reading import Findings, open_log, read_rollouts
from evis.models.imports import PARTS, ImportOptions
from evis.models.tasks import TaskSpec
from evis.tables.files import read_table
from evis.tables.table import TableError, within

BASE_MEMORY = 640 * MEBIBYTE
MEMORY_PER_BYTE = 5
SECONDS = 300

_JOB, _FINDINGS, _ROLLOUTS, _FAULT = "job.json", "findings.json", "rollouts.arrow", "fault.txt"


class Job(BaseModel):
    options: ImportOptions
    task: TaskSpec | None


def read(job: Job, folder: Path) -> tuple[pl.DataFrame, Findings]:
    poses, contexts = folder / "poses", folder / "contexts"
    log = open_log(folder / "file", job.options)
    rollouts, findings = read_rollouts(
        log, job.options, job.task, poses if poses.exists() else None
    )
    if contexts.exists():
        with within("the table of contexts"):
            findings.tabled_contexts = read_descriptions(read_table(contexts))
    return rollouts, findings


def read_apart(
    job: Job, folder: Path, still_wanted: Callable[[], None]
) -> tuple[pl.DataFrame, Findings]:
    """As `read`, with scratch files in ``folder``. ``still_wanted`` may raise to stop it."""
    (folder / _JOB).write_bytes(job.model_dump_json().encode())
    size = sum(file.stat().st_size for file in folder.iterdir() if file.name in PARTS)
    # -P: nothing is imported from the folder that the service happens to run in.
    command = [sys.executable, "-P", "-m", __name__, str(folder)]
    # Each thread has buffers of its own, and the service needs the other cores.
    environment = {"POLARS_MAX_THREADS": "2", **os.environ, "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment) as child:
        try:
            _watch(child, BASE_MEMORY + MEMORY_PER_BYTE * size, still_wanted)
        finally:
            child.kill()
    if (folder / _FAULT).exists():
        raise TableError((folder / _FAULT).read_text(encoding="utf-8"))
    if child.returncode:
        raise TableError(f"the reader broke down on it (exit status {child.returncode})")
    findings = Findings.model_validate_json((folder / _FINDINGS).read_bytes())
    return pl.scan_ipc(folder / _ROLLOUTS, glob=False).collect(), findings


def _watch(child: subprocess.Popen[bytes], memory: int, still_wanted: Callable[[], None]) -> None:
    deadline = time.monotonic() + SECONDS
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(child.pid)
        while child.poll() is None:
            if process.memory_info().rss > memory:
                raise TableError(
                    f"it unpacks to more than {memory // MEBIBYTE} MiB of memory: "
                    "split it, or leave out columns that are not needed"
                )
            if time.monotonic() > deadline:
                raise TableError(f"reading it took more than {SECONDS} s: split it")
            still_wanted()
            time.sleep(0.01)
    child.wait()


def _main(folder: Path) -> None:
    try:
        table, findings = read(Job.model_validate_json((folder / _JOB).read_bytes()), folder)
    except TableError as error:
        (folder / _FAULT).write_text(str(error), encoding="utf-8")
    else:
        table.write_ipc(folder / _ROLLOUTS)
        (folder / _FINDINGS).write_bytes(findings.model_dump_json().encode())


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
