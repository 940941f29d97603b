"""Opening a drawer by its bar handle."""

import math

import numpy as np

from evis_workers.robocasa.frame import Array
from evis_workers.robocasa.skills.motion import Motion
from evis_workers.robocasa.skills.senses import CLOSED, OPEN, length, steer

# Pointing into the drawer, one finger above the bar. Tilted further, the hand hits the counter.
TILT = 0.2
_COS, _SIN = math.cos(TILT), math.sin(TILT)
FROM_THE_LEFT = np.array([[0, 1, 0], [_SIN, 0, _COS], [_COS, 0, -_SIN]])
FROM_THE_RIGHT = FROM_THE_LEFT * [-1, -1, 1]
# Turning the hand back towards the robot keeps the wrist off its limit.
SLANT = 0.3
STAND_OFF = 0.06
GRIPPED = 0.034
PULLED = 1.1


class OpenDrawer(Motion):
    name = "open-drawer"
    environment = "OpenDrawer"
    horizon = 160
    subtasks = ("reach", "insert", "grasp", "pull")
    layout = {"to_handle": 3, "turn": 3, "finger_gap": 1, "opening": 1}  # noqa: RUF012
    sees = {  # noqa: RUF012
        "reach": ("to_handle", "turn"),
        "insert": ("to_handle", "turn"),
        "grasp": ("to_handle", "turn", "finger_gap"),
        "pull": ("to_handle", "turn", "opening"),
    }

    def sense(self) -> Array:
        if self.scene.pose.x > 0:
            turn = self.turn_to(FROM_THE_RIGHT, -SLANT)
        else:
            turn = self.turn_to(FROM_THE_LEFT, SLANT)
        rest = [self.finger_gap(), self.scene.opening()]
        return np.concatenate([self.handle() - self.hand(), turn, rest])

    def rule(self, subtask: int, state: dict[str, Array]) -> tuple[Array, bool]:
        offset, turn = state["to_handle"], state["turn"]
        match self.subtasks[subtask]:
            case "reach":
                # Keep out in front of the counter until the hand is low and level.
                askew = abs(offset[2]) + 0.1 * length(turn)
                move = offset - [0, STAND_OFF + min(0.1, askew), 0]
                return steer(move, turn, OPEN), length(move) < 0.025 and length(turn) < 0.3
            case "insert":
                return steer(offset, turn, OPEN), length(offset * [0.5, 1, 0.7]) < 0.014
            case "grasp":
                return steer(offset, turn, CLOSED), state["finger_gap"][0] < GRIPPED
            case _:
                command = steer(offset * [1, 0, 1], turn, CLOSED)
                command[1] = -1
                return command, state["opening"][0] > PULLED
