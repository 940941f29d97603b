"""Find a GL backend that works. Each is tried in a process of its own: a bad one can crash."""

import os
import subprocess
import sys
from functools import cache
from typing import NamedTuple

from evis.errors import EvisError

_TEST_FRAME = """
import mujoco
from OpenGL import GL
model = mujoco.MjModel.from_xml_string("<mujoco><worldbody><geom size='1'/></worldbody></mujoco>")
data = mujoco.MjData(model)
mujoco.mj_forward(model, data)
with mujoco.Renderer(model, 32, 32) as renderer:
    renderer.update_scene(data)
    assert renderer.render().any(), "the test frame is black"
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
        last_words = probe.stderr.strip().rpartition("\n")[2]
        faults.append(f"{name}: {last_words or f'exit status {probe.returncode}'}")
    raise EvisError(
        f"MuJoCo cannot render ({'; '.join(faults)}). "
        + (
            f"Unset MUJOCO_GL, which is {chosen!r}, to try {' and '.join(usual)}. "
            if chosen
            else ""
        )
        + "With a GPU, install its driver and libegl1. Without one, install libosmesa6."
    )
