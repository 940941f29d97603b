"""Importing RoboCasa quietly, on machines with or without a GL library."""

import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from io import StringIO
from types import ModuleType

from evis_workers.errors import SimulatorMissing

NO_GL = "disable"
_NO_OPENCV = ModuleType("cv2")


def available() -> bool:
    """Whether RoboCasa is installed. Imports nothing."""
    return find_spec("robocasa") is not None


def load(cameras: bool = False) -> ModuleType:
    """Import and return ``robocasa``. MuJoCo binds its GL backend once in a process."""
    if not available():
        raise SimulatorMissing(
            "RoboCasa is not installed: install evis[sim] with Python 3.11 to 3.13, which are the "
            "versions that it runs on, or install evis beside your RoboCasa."
        )
    if "robocasa" not in sys.modules:
        with quiet(), _headless(cameras):
            import_module("robocasa")
    if cameras and not hasattr(sys.modules["mujoco"], "GLContext"):
        raise SimulatorMissing(
            "MuJoCo was loaded with no GL backend, so this process cannot render. "
            "Set MUJOCO_GL to egl or osmesa before the first scene is built."
        )
    return sys.modules["robocasa"]


def version() -> str:
    """The versions that decide a rollout's outcome."""
    load()
    names = ("robocasa", "robosuite", "mujoco")
    return ", ".join(f"{name} {sys.modules[name].__version__}" for name in names)


@contextmanager
def quiet() -> Iterator[None]:
    """Drop RoboCasa's prints and robosuite's advice about packages that rollouts never use."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


@contextmanager
def cpu_limit(seconds: float, complaint: str) -> Iterator[None]:
    """Raise RuntimeError in the block once it has run that long. Limits may be nested."""

    def give_up(*_: object) -> None:
        raise RuntimeError(complaint)

    # Only the main thread hears signals. That is where a worker's simulator runs.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, give_up)
    outer, _ = signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        left, _ = signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
        signal.setitimer(signal.ITIMER_VIRTUAL, outer and max(outer - seconds + left, 0.01))


@contextmanager
def _headless(cameras: bool) -> Iterator[None]:
    """Import with no OpenCV, and with no GL backend unless one is needed or was chosen.

    robosuite imports OpenCV for a viewer that rollouts never open, and its desktop build needs
    libGL. robosuite also overwrites MUJOCO_GL, which would leak into child processes.
    """
    chosen = os.environ.get("MUJOCO_GL")
    if not cameras and chosen is None:
        os.environ["MUJOCO_GL"] = NO_GL
    placeholder = sys.modules.setdefault("cv2", _NO_OPENCV) is _NO_OPENCV
    try:
        yield
    finally:
        if placeholder:
            del sys.modules["cv2"]
        if chosen is None:
            os.environ.pop("MUJOCO_GL", None)
        else:
            os.environ["MUJOCO_GL"] = chosen
