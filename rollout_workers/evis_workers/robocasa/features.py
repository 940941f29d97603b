"""Numbers that tell one kitchen from another, measured in its scene."""

from typing import TYPE_CHECKING

import numpy as np

from evis_workers.robocasa.assets import DISTRACTOR
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.skills.catalog import MOTIONS
from evis_workers.robocasa.skills.motion import Motion

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

# The robot is parked along this line to find the room on each side of the fixture.
ROOM_LINE, ROOM_STOPS = 0.5, np.arange(0, 1.01, 0.05)


def motion_for(scene: "BaseScene") -> Motion | None:
    """The shipped skill for this scene, if there is one."""
    if not Motion.suits(scene):
        return None
    environment = scene.kitchen.setup.environment
    return next((kind(scene) for kind in MOTIONS.values() if kind.environment == environment), None)


def measure(scene: "BaseScene") -> dict[str, float]:
    """The fixture's size, the room on each side of it, and where the task's objects lie."""

    def room(side: int) -> float:
        blocked = (x for x in ROOM_STOPS if scene.place(Pose(side * x, ROOM_LINE, 0), 0) is None)
        return float(next(blocked, ROOM_STOPS[-1]))

    features = {
        "fixture_width": scene.fixture.size[0],
        "fixture_depth": scene.fixture.size[1],
        "handle_height": scene.frame.origin[2],
        "room_left": room(-1),
        "room_right": room(1),
    }
    scene.place(scene.own_start, 0)
    motion = motion_for(scene)
    features |= motion.features() if motion else _objects(scene)
    return {name: round(float(value), 3) + 0.0 for name, value in features.items()}


def _objects(scene: "BaseScene") -> dict[str, float]:
    bodies = [
        body for name, body in scene.env.obj_body_id.items() if not name.startswith(DISTRACTOR)
    ]
    if not bodies:
        return {}
    across, back, _ = scene.frame.local(scene.robot.data.xpos[bodies].mean(axis=0))
    return {"object_x": across, "object_y": -back}
