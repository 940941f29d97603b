"""The simulator's true state in a drawer's axes, and commands in those axes."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from evis_workers.errors import SetupError
from evis_workers.robocasa.embodiment import ACTION_SIZE, GRIPPER
from evis_workers.robocasa.frame import Array

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

# A command is the hand's move (3) and turn (3) in the fixture's axes, then 1 to grip or 0.
COMMAND_SIZE = 7
OPEN, CLOSED = 0.0, 1.0
# Commands for each metre and each radian of error.
MOVE_GAIN, TURN_GAIN = 25.0, 2.0


class Senses:
    name: ClassVar[str]
    environment: ClassVar[str]
    """The RoboCasa environment that it is taught in."""
    horizon: ClassVar[int]

    def __init__(self, scene: "BaseScene") -> None:
        if not self.suits(scene):
            raise SetupError(
                f"{self.name} needs a drawer, but the fixture is {scene.fixture.name}."
            )
        self.scene, self.robot, self.frame = scene, scene.robot, scene.frame
        self._handle = scene.robot.data.geom(scene.handle).xpos

    @staticmethod
    def suits(scene: "BaseScene") -> bool:
        return scene.handle is not None and type(scene.fixture).__name__ == "Drawer"

    def action(self, command: Array) -> Array:
        """RoboCasa's 12-D action for a command. The base and the torso stay still."""
        to_base = self.frame.axes.T @ self.robot.base_axes
        action = np.zeros(ACTION_SIZE)
        action[:6] = (command[:6].reshape(2, 3) @ to_base).ravel()
        action[GRIPPER] = command[6]
        return action

    def hand(self) -> Array:
        return self.frame.local(self.robot.hand_position)

    def handle(self) -> Array:
        return self.frame.local(self._handle)

    def finger_gap(self) -> float:
        left, right = self.robot.data.qpos[self.robot.fingers].tolist()
        return float(left - right)

    def yaw_of(self, body: Any) -> float:
        """The hand's yaw for gripping a body across its length."""
        along = body.xmat[1::3] @ self.frame.axes
        return math.remainder(math.atan2(-along[0], along[1]), math.pi)

    def turn_to(self, axes: Array, yaw: float) -> Array:
        """The rotation vector that takes the hand to ``axes``, turned about the vertical."""
        import mujoco

        cos, sin = math.cos(yaw + self.frame.turn), math.sin(yaw + self.frame.turn)
        wanted = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ axes
        quaternion, vector = np.empty(4), np.empty(3)
        mujoco.mju_mat2Quat(quaternion, (wanted @ self.robot.hand_axes.T).ravel())
        mujoco.mju_quat2Vel(vector, quaternion, 1)
        return vector @ self.frame.axes


def steer(move: Array, turn: Array, grip: float, gain: float = 1) -> Array:
    """A command in proportion to the errors, each shortened to length 1 if it is longer."""
    move, turn = move * MOVE_GAIN * gain, turn * TURN_GAIN * gain
    return np.concatenate([move / max(1, length(move)), turn / max(1, length(turn)), [grip]])


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())
