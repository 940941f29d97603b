"""Leases for the shipped RoboCasa tasks, and skills that misbehave on purpose."""

from datetime import UTC, datetime

import numpy as np

from evis import Lease, read_task
from evis_workers.data import SHIPPED
from evis_workers.robocasa import simulator
from evis_workers.robocasa.embodiment import CAMERAS
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.runner import RoboCasaRunner

KITCHEN = {"layout": 3, "seed": 3, "assets": "stand-in"}
GOOD = {"x": -0.3, "y": 0.5, "yaw": 0.0}
OUT_OF_REACH = {"x": -0.7, "y": 0.95, "yaw": 0.5}
IN_THE_CABINET = {"x": 0.0, "y": 0.05, "yaw": 0.0}


def shipped(name):
    return read_task(SHIPPED / name / "task.yaml")


def lease(task, configuration=GOOD, seed=0, attributes=KITCHEN, **changes):
    task = shipped(task)
    fields = {"policy": task.policy, "stages": task.stages, "setup": task.setup} | changes
    return Lease(
        id="lease",
        search=1,
        task=task.name,
        context="kitchen",
        configuration=configuration,
        seed=seed,
        purpose="discovery",
        expires_at=datetime.now(UTC),
        lease_seconds=60,
        space=task.space,
        attributes=attributes,
        **fields,
    )


class Probe:
    """A skill that answers with `answer(scene)` and notes how each stage began."""

    identity = "probe"

    def __init__(self, answer=lambda scene: np.zeros(12)):
        self.answer = answer
        self.began = []

    def begin(self, scene, stage, instruction, seed):
        self.scene = scene
        self.began.append((scene.steps, instruction))

    def act(self):
        return self.answer(self.scene)


def beside_the_sink():
    """Registers a task that puts objects left or right of the sink, and returns its setup.

    RoboCasa's own such tasks need a real sink.
    """
    simulator.load()
    from robocasa.environments.kitchen.kitchen import FixtureType, Kitchen

    class BesideTheSink(Kitchen):
        def _setup_kitchen_references(self):
            super()._setup_kitchen_references()
            self.sink = self.get_fixture("sink")
            self.init_robot_base_ref = self.get_fixture(FixtureType.COUNTER, ref=self.sink)

        def _get_obj_cfgs(self):
            placement = {
                "fixture": self.init_robot_base_ref,
                "sample_region_kwargs": {"ref": self.sink, "loc": "left_right"},
                "size": (0.3, 0.3),
            }
            return [{"obj_groups": "fruit", "placement": placement} for _ in range(2)]

    return {"environment": BesideTheSink.__name__}


def pictures_after_opening(_):
    """What the cameras see once the script has opened a drawer: in the whole kitchen, in the
    simplified one, and at the start. It needs a process that can render."""
    runner, seen = RoboCasaRunner(cameras=True), []
    for simplify in (False, True):
        setup = shipped("open-drawer-scripted").setup | {"simplify": simplify}
        assert runner(lease("open-drawer-scripted", setup=setup)).outcome == "success"
        scene = runner.scene(setup, KITCHEN)
        seen.append(np.stack([*map(scene.render, CAMERAS)]))
    scene.place(Pose(**GOOD), 0)
    return *seen, np.stack([*map(scene.render, CAMERAS)])
