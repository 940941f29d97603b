"""RoboCasa's environments: which can run here, and a task file for one."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from evis import Dimension, EvisError, Task
from evis_workers.data import SHIPPED
from evis_workers.errors import SetupError
from evis_workers.robocasa import simulator
from evis_workers.robocasa.assets import installed_assets
from evis_workers.robocasa.embodiment import ACTION_SIZE
from evis_workers.robocasa.runner import RoboCasaRunner

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

# Between them they have an island, a dining counter and each kind of appliance.
LAYOUTS = (2, 4, 1, 7)
# What `evis task environments --check` printed with stand-in assets.
STAND_IN_CHECKS = SHIPPED / "stand-in-environments.tsv"
_USUAL_HORIZON = 1000
# Of CPU time. RoboCasa would go on for many minutes, placing objects that do not fit.
_BUILD_SECONDS = {"stand-in": 30, "real": 180}
# Around RoboCasa's own starts: to each side, nearer, further, and turned.
_ASIDE, _NEARER, _FURTHER, _TURNED = 0.25, 0.08, 0.4, 0.5


def names() -> list[str]:
    """Those that RoboCasa registers, less the base classes that it has no data sets for."""
    simulator.load()
    from robocasa.environments.kitchen.kitchen import REGISTERED_KITCHEN_ENVS
    from robocasa.utils.dataset_registry import ATOMIC_TASK_DATASETS, COMPOSITE_TASK_DATASETS

    bases = {base.__name__ for kind in REGISTERED_KITCHEN_ENVS.values() for base in kind.__bases__}
    unused = bases - {*ATOMIC_TASK_DATASETS, *COMPOSITE_TASK_DATASETS}
    return sorted(REGISTERED_KITCHEN_ENVS.keys() - unused)


def expected(name: str) -> str:
    """Whether it can run here, as far as is known without building it."""
    if installed_assets() == "real":
        return "not checked: the real assets are installed"
    rows = csv.reader(STAND_IN_CHECKS.read_text().splitlines(), delimiter="\t")
    return dict(rows).get(name, "not checked")


def checked(name: str) -> str:
    """Whether it can run here, found by building it."""
    with closing(RoboCasaRunner()) as runner:
        try:
            next(scenes(runner, {"environment": name}))
        except SetupError as error:
            return (
                "fails with stand-in assets"
                if installed_assets() == "stand-in"
                else f"fails: {error}"
            )
    return "runs"


def scenes(
    runner: RoboCasaRunner, setup: Mapping[str, Any], kitchens: Sequence[Mapping[str, Any]] = ()
) -> Iterator["BaseScene"]:
    """The task in each kitchen where it builds, steps and can be judged. Raises if none will do."""
    usual = [{"layout": layout, "assets": installed_assets()} for layout in LAYOUTS]
    faults, kitchens = [], kitchens or usual
    for attributes in kitchens:
        try:
            scene = _tried(runner, setup, attributes)
        except SetupError as error:
            faults.append(error)
        else:
            yield scene
    if len(faults) == len(kitchens):
        raise faults[0]


def _tried(
    runner: RoboCasaRunner, setup: Mapping[str, Any], attributes: Mapping[str, Any]
) -> "BaseScene":
    try:
        with simulator.cpu_limit(_BUILD_SECONDS[installed_assets()], "its objects do not fit"):
            scene = runner.scene(setup, attributes)
        scene.place(scene.own_start, 0)
        scene.controller.hold()
        scene.step(np.zeros(ACTION_SIZE))
        scene.succeeded()
        scene.instruction(None)
    except EvisError:
        raise
    except Exception as error:  # RoboCasa's tasks fail in their own ways on a missing fixture.
        hint = " It may need the real assets." if installed_assets() == "stand-in" else ""
        raise SetupError(f"{setup['environment']} cannot run ({error!r}).{hint}") from error
    if any(stage.until for stage in scene.kitchen.setup.stages.values()):
        scene.opening()
    return scene


def draft_task(environment: str, policy: str) -> tuple[Task, str]:
    """A task whose ranges take in RoboCasa's own starts, and an instruction that it gave."""
    setup: dict[str, Any] = {"environment": environment}
    starts, roles = [], []
    with closing(RoboCasaRunner()) as runner:
        for scene in scenes(runner, setup):
            starts.append(scene.own_start)
            kitchen = scene.kitchen
            roles.append(
                {r for r in kitchen.env.fixture_refs if kitchen.fixture(r) is scene.fixture}
            )
            instruction, horizon = scene.instruction(None), _horizon(scene)
    x, y, yaw = np.transpose(starts)
    # RoboCasa puts the robot on either side of a drawer, by chance.
    aside = np.abs(x).max() + _ASIDE
    ranges = {
        "x": (-aside, aside, "m"),
        "y": (y.min() - _NEARER, y.max() + _FURTHER, "m"),
        "yaw": (max(yaw.min() - _TURNED, -math.pi), min(yaw.max() + _TURNED, math.pi), "rad"),
    }
    space = [
        Dimension(name=name, low=round(float(low), 2), high=round(float(high), 2), unit=unit)
        for name, (low, high, unit) in ranges.items()
    ]
    if shared := set.intersection(*roles):
        setup["fixture"] = min(shared)
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", environment).lower()
    setup["stages"] = {name: {"horizon": horizon}}
    return Task(name=name, policy=policy, stages=[name], space=space, setup=setup), instruction


def _horizon(scene: "BaseScene") -> int:
    try:
        return scene.kitchen.horizon()
    except SetupError:
        return _USUAL_HORIZON
