"""Leases for the shipped RoboCasa tasks, and skills that misbehave on purpose."""

from datetime import UTC, datetime

import numpy as np

from evis import Lease, read_task
from evis_workers.data import SHIPPED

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
