"""Find a GL backend that works. Each is tried in a process of its own: a bad one can crash."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from typing import NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from evis.errors import EvisError

Item = TypeVar("Item")
Result = TypeVar("Result")

_TEST_FRAME = """
from evis_workers.robocasa import simulator
simulator.load(cameras=True)
from OpenGL import GL
from robosuite.utils.binding_utils import MjRenderContextOffscreen, MjSim
sim = MjSim.from_xml_string("<mujoco><worldbody><geom size='1'/></worldbody></mujoco>")
sim.forward()
context = MjRenderContextOffscreen(sim, device_id=-1)
context.render(32, 32, camera_id=-1)
assert context.read_pixels(32, 32).any(), "the test frame is black"
print(GL.glGetString(GL.GL_RENDERER).decode())
"""


class Backend(NamedTuple):
    name: str
    device: str


@cache
def working_backend(chosen: str | None) -> Backend:
    """The one chosen in MUJOCO_GL, else the first of EGL and OSMesa that draws a test frame."""
    usual = ["egl", "osmesa"] if sys.platform == "linux" else ["cgl"]
    faults = []
    for name in [chosen] if chosen else usual:
        probe = subprocess.run(
            [sys.executable, "-P", "-c", _TEST_FRAME],
            env={**os.environ, "MUJOCO_GL": name},
            capture_output=True,
            text=True,
        )
        if probe.returncode == 0:
            return Backend(name, probe.stdout.strip())
        # A context that was never made complains again as it is collected.
        last_words = probe.stderr.partition("Exception ignored")[0].strip().rpartition("\n")[2]
        faults.append(f"{name}: {last_words or f'exit status {probe.returncode}'}")
    remedies = ["With a GPU, install its driver and libegl1. Without one, install libosmesa6."]
    if chosen:
        remedies.append(f"Unset MUJOCO_GL, which is {chosen!r}, to try {' and '.join(usual)}.")
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        remedies.append(f"EGL takes its GPU from CUDA_VISIBLE_DEVICES, which is {visible!r}.")
    raise EvisError(f"RoboCasa cannot render ({'; '.join(faults)}). {' '.join(remedies)}")


def on_all_cores(
    job: Callable[[Item], Result], items: Sequence[Item], workers: int | None = None
) -> Iterator[Result]:
    """As `map`, in processes that can render."""
    backend = working_backend(os.environ.get("MUJOCO_GL")).name
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _use_one_core, (backend,))
    try:
        yield from pool.map(job, items)
    finally:
        pool.shutdown(cancel_futures=True)


def _use_one_core(backend: str) -> None:
    os.environ.update(MUJOCO_GL=backend, LP_NUM_THREADS="0")
    threadpool_limits(1)
