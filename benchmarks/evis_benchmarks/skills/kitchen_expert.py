"""A scripted expert for Franka Kitchen: targets for the hand, and differential kinematics."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from evis_skills.identity import Array

SUBTASKS = (
    "reach-kettle",
    "push-kettle",
    "leave-kettle",
    "reach-microwave",
    "grasp-microwave",
    "open-microwave",
    "leave-microwave",
    "reach-slide",
    "open-slide",
)
# Columns are the hand's axes: level, pointing at the wall, with its fingers side by side.
LEVEL = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
# The joint offset, in radians, that an action of 1 asks of the position servos.
FULL_ACTION = 0.16
# In radians a second. Like a person who marks transitions, the expert slows down at each one.
RESTING_SPEED = 0.25
OPEN, CLOSED = 1.0, -1.0


class Aim(NamedTuple):
    """Where the hand should go, how far it should dip, and whether the sub-task is over."""

    position: Array
    pitch: float
    grip: float
    finished: bool


class KitchenExpert:
    """Reads the simulator's true state, and remembers nothing but its sub-task."""

    def __init__(self, model: Any, data: Any) -> None:
        self.model, self.data = model, data
        self.hand = data.site("end_effector")
        self.index = 0

    def __call__(self, state: Array) -> tuple[Array, int]:
        aim = self._aim()
        if aim.finished and np.abs(self.data.qvel[:7]).max() < RESTING_SPEED:
            self.index += 1
            aim = self._aim() if self.index < len(SUBTASKS) else aim
        return self._action(aim), self.index

    def _aim(self) -> Aim:
        data, hand, subtask = self.data, self.hand.xpos, SUBTASKS[self.index]
        kettle = data.body("kettle").xpos
        handle = data.site("microhandle_site").xpos
        slide = data.site("slide_site").xpos
        gap = data.qpos[7:9].sum()

        def reach(target: Array, pitch: float, grip: float, within: float) -> Aim:
            """Stay back from the wall until lined up with the target."""
            error = target - hand
            back = np.clip(2 * np.hypot(error[0], error[2]) - 0.03, 0, 0.15)
            return Aim(target - [0, back, 0], pitch, grip, bool(np.linalg.norm(error) < within))

        if subtask == "reach-kettle":
            return reach(kettle + np.array([0, -0.2, 0.08]), 0.6, OPEN, 0.04)
        if subtask == "push-kettle":
            return Aim(np.array([-0.25, min(hand[1] + 0.09, 0.42), 1.7]), 0.6, OPEN, hand[1] > 0.39)
        if subtask == "leave-kettle":
            return Aim(np.array([-0.45, 0.25, 1.85]), 0.2, OPEN, hand[0] < -0.41)
        if subtask == "reach-microwave":
            return reach(handle - [0, 0.01, 0], 0.1, OPEN, 0.02)
        if subtask == "grasp-microwave":
            return Aim(handle, 0.1, CLOSED, gap < 0.048)
        if subtask == "open-microwave":
            door = data.joint("microwave")
            along = np.cross(handle - door.xanchor, door.xaxis)
            pull = 0.12 * np.clip((door.qpos[0] + 0.7) / 0.12, 0, 1)
            return Aim(handle + pull * along, 0.1, CLOSED, door.qpos[0] < -0.6)
        if subtask == "leave-microwave":
            away = handle + np.array([0, -0.13 * np.clip((gap - 0.045) / 0.025, 0, 1), 0])
            return Aim(away, 0.1, OPEN, hand[1] < handle[1] - 0.1)
        if subtask == "reach-slide":
            target = slide + np.array([-0.1, -0.01, -0.05])
            # Pass to the right of the open door before going forwards.
            if hand[2] < 2.1:
                return Aim(np.array([-0.4, 0.1, 2.4]), -0.2, CLOSED, False)
            return reach(target, -0.3, CLOSED, 0.04)
        opened = data.joint("slide_cabinet").qpos[0]
        return Aim(
            slide + np.array([min(0.03, 0.28 - opened), -0.01, -0.05]), -0.3, CLOSED, opened > 0.25
        )

    def _action(self, aim: Aim) -> Array:
        model, data = self.model, self.data
        jacobian = np.zeros((6, model.nv))
        mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], self.hand.id)
        wanted = Rotation.from_rotvec([-aim.pitch, 0, 0]) * LEVEL
        turn = (wanted * Rotation.from_matrix(self.hand.xmat.reshape(3, 3)).inv()).as_rotvec()
        # Position matters more than orientation where the arm cannot give both.
        weights = np.array([1, 1, 1, 0.25, 0.25, 0.25])
        arm = jacobian[:, :7] * weights[:, None]
        error = np.concatenate([aim.position - self.hand.xpos, turn]) * weights
        joints = data.qpos[:7]
        room = np.minimum(joints - model.jnt_range[:7, 0], model.jnt_range[:7, 1] - joints)
        inwards = np.sign(model.jnt_range[:7].mean(axis=1) - joints)
        near_limit = np.clip(1 - room / 0.3, 0, 1)
        stiffness = 0.003 + 0.03 * near_limit
        drift = 0.1 * near_limit * inwards
        if SUBTASKS[min(self.index, len(SUBTASKS) - 1)] in ("leave-kettle", "reach-microwave"):
            # The wrist can turn either way here, and one way ends at a joint limit.
            stiffness[4], drift[4] = 0.01, np.clip(-0.8 - joints[4], -0.2, 0.2)
        step = np.linalg.solve(arm.T @ arm + np.diag(stiffness), arm.T @ error + stiffness * drift)
        step *= min(1, 0.13 / np.abs(step).max())
        # The servos aim relative to the measured pose, so without this the arm sinks.
        gravity = data.qfrc_bias[:7] / model.actuator_gainprm[:7, 0]
        return np.append(np.clip((step + gravity) / FULL_ACTION, -1, 1), [aim.grip, aim.grip])
