"""Where the PandaOmron's parts are in a MuJoCo model, and how to place its base."""

import math
from typing import Any

import mujoco
import numpy as np

from evis_workers.robocasa.frame import Array

YAW_JOINT = "mobilebase0_joint_mobile_yaw"


class Robot:
    """Addresses into one model. The model may be RoboCasa's own or its simplified copy."""

    def __init__(self, env: Any) -> None:
        self.model, self.data = env.sim.model._model, env.sim.data._data
        model = self.model
        robot = env.robots[0]
        self.arm = np.array(robot._ref_arm_joint_pos_indexes)
        self.fingers = np.array(robot._ref_gripper_joint_pos_indexes["right"])
        self.slides = np.array(
            [model.joint(f"mobilebase0_joint_mobile_{way}").id for way in ("forward", "side")]
        )
        self.yaw = int(model.joint(YAW_JOINT).qposadr[0])
        self.base_site = int(model.site("mobilebase0_center").id)
        self.hand_site = int(robot.eef_site_id["right"])
        self.root = int(model.body_rootid[model.site_bodyid[self.base_site]])
        self._own_geoms = model.body_rootid[model.geom_bodyid] == self.root

    @property
    def base_position(self) -> Array:
        position: Array = self.data.site_xpos[self.base_site]
        return position

    @property
    def base_axes(self) -> Array:
        axes: Array = self.data.site_xmat[self.base_site].reshape(3, 3)
        return axes

    @property
    def hand_position(self) -> Array:
        position: Array = self.data.site_xpos[self.hand_site]
        return position

    @property
    def hand_axes(self) -> Array:
        axes: Array = self.data.site_xmat[self.hand_site].reshape(3, 3)
        return axes

    @property
    def heading(self) -> float:
        return math.atan2(self.base_axes[1, 0], self.base_axes[0, 0])

    def move_base(self, position: Array, heading: float) -> None:
        """Put the base's origin over ``position``, facing ``heading``, both in the world."""
        model, data = self.model, self.data
        mujoco.mj_kinematics(model, data)
        data.qpos[self.yaw] += math.remainder(heading - self.heading, math.tau)
        # The yaw joint pivots behind the origin, so the slides are set after it.
        mujoco.mj_kinematics(model, data)
        shift = data.xaxis[self.slides, :2] @ (position[:2] - self.base_position[:2])
        data.qpos[model.jnt_qposadr[self.slides]] += shift
        mujoco.mj_forward(model, data)

    def touches_scene(self) -> bool:
        """The test of RoboCasa's ``detect_robot_collision``, valid in a simplified model too."""
        own = self._own_geoms[self.data.contact.geom]
        return bool((own[:, 0] != own[:, 1]).any())
