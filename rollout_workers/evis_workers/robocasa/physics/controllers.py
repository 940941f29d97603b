"""Two ways to apply a 12-D action for one control period: robosuite's, and ours."""

import math
from typing import Any, Protocol

import mujoco
import numpy as np

from evis_workers.robocasa.embodiment import ARM, BASE, GRIPPER, MODE, TORSO
from evis_workers.robocasa.frame import Array
from evis_workers.robocasa.physics import torques
from evis_workers.robocasa.physics.robot import Robot


class Controller(Protocol):
    def hold(self) -> None:
        """Forget all earlier actions, and take the present posture as the one to keep."""

    def step(self, action: Array) -> None:
        """Apply an action whose gripper and mode are -1 or 1."""


class RobosuiteController:
    """``env.step``, with its controllers, observables and success check."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.observation: dict[str, Any] = {}

    def hold(self) -> None:
        robot = self.env.robots[0]
        robot.gripper["right"].current_action = np.zeros(1)
        robot.composite_controller.update_state()
        for part in robot.part_controllers.values():
            part.new_update = True
        arm = robot.part_controllers["right"]
        arm.update_initial_joints(self.env.sim.data.qpos[arm.qpos_index])
        # That call leaves goals in the world's frame, which the arm would read as the base's.
        arm.goal_pos = arm.goal_ori = None

    def step(self, action: Array) -> None:
        self.observation = self.env.step(action)[0]


class CompiledController:
    """The same control laws, with gains read from robosuite's controllers, and nothing else."""

    def __init__(self, env: Any, robot: Robot) -> None:
        self.robot = robot
        model, data = robot.model, robot.data
        source = env.robots[0]
        arm, torso = source.part_controllers["right"], source.part_controllers["torso"]
        actuators = source._ref_actuators_indexes_dict
        self._substeps = int(env.control_timestep / env.model_timestep)
        self._arm_scale, self._torso_scale = arm.output_max, float(torso.output_max[0])
        self._mount = model.site("robot0_right_center").id
        self._base = np.array(actuators["base"])
        self._base_scale = model.actuator_ctrlrange[self._base, 1]
        self._fingers = np.array(actuators["right_gripper"])
        self._finger_limits = model.actuator_ctrlrange[self._fingers]
        self._finger_speed = source.gripper["right"].speed
        self._closure = 0.0

        shoulder = model.joint(source.robot_model.arm_joints[0])
        lift = model.joint(source.robot_model.torso_joints[0])
        self._lift = lift.qposadr[0]
        index = np.zeros(14, np.int64)
        for start, joint, part in (
            (torques.ARM_QPOS, shoulder, "right"),
            (torques.TORSO_QPOS, lift, "torso"),
        ):
            dof = joint.dofadr[0]
            index[start : start + 4] = (
                joint.qposadr[0],
                dof,
                model.dof_Madr[dof],
                actuators[part][0],
            )
        for start, site in (
            (torques.HAND_SITE, robot.hand_site),
            (torques.MOUNT_SITE, self._mount),
        ):
            index[start : start + 2] = site, model.site_bodyid[site]
        index[torques.ROOT_BODY] = model.body_rootid[index[torques.HAND_BODY]]
        index[torques.ARM_DEPTH] = np.diff(model.dof_Madr)[index[torques.ARM_DOF]] - 1

        self._goal = np.zeros((6, 9))
        self._goal[torques.STIFFNESS, :7] = *arm.kp, *torso.kp
        self._goal[torques.DAMPING, :7] = *arm.kd, *torso.kd
        self._arguments = (
            *(index, self._goal, data.qpos, data.qvel, data.qM, data.qfrc_bias, data.cdof),
            *(data.cvel, data.subtree_com, data.site_xpos, data.site_xmat, data.ctrl),
        )

    def hold(self) -> None:
        self._closure = 0.0
        self._goal[torques.POSTURE, :7] = self.robot.data.qpos[self.robot.arm]
        self._aim_at_hand(*self._mount_pose())

    def step(self, action: Array) -> None:
        model, data, arguments = self.robot.model, self.robot.data, self._arguments
        first_half, control, second_half = mujoco.mj_step1, torques.write_torques, mujoco.mj_step2
        # robosuite sets the goal with the mount's pose of the substep before.
        mount = self._mount_pose()
        for substep in range(self._substeps):
            first_half(model, data)
            if substep == 0:
                self._set_goals(action, mount)
            # MuJoCo clips the controls to the actuators' ranges.
            control(*arguments)
            second_half(model, data)

    def _mount_pose(self) -> tuple[Array, Array]:
        data = self.robot.data
        return data.site_xpos[self._mount].copy(), data.site_xmat[self._mount].reshape(3, 3).copy()

    def _aim_at_hand(self, mount: Array, axes: Array) -> None:
        robot = self.robot
        self._goal[torques.POSITION, :3] = (robot.hand_position - mount) @ axes
        self._goal[torques.ROTATION] = (axes.T @ robot.hand_axes).ravel()

    def _set_goals(self, action: Array, mount: tuple[Array, Array]) -> None:
        goal, data = self._goal, self.robot.data
        # While the base drives, steps add to the last goal and not to where the hand has got to.
        if action[MODE] < 0:
            self._aim_at_hand(*mount)
        bounded = np.minimum(np.maximum(action, -1), 1)
        move = bounded[ARM] * self._arm_scale
        goal[torques.POSITION, :3] += move[:3]
        quaternion, turn = np.array([1.0, 0, 0, 0]), np.empty(9)
        mujoco.mju_quatIntegrate(quaternion, move[3:], 1)
        mujoco.mju_quat2Mat(turn, quaternion)
        goal[torques.ROTATION] = (turn.reshape(3, 3) @ goal[torques.ROTATION].reshape(3, 3)).ravel()
        goal[torques.TORSO, 0] = data.qpos[self._lift] + bounded[TORSO] * self._torso_scale

        self._closure = min(1.0, max(-1.0, self._closure + self._finger_speed * action[GRIPPER]))
        shares = np.array([1 - self._closure, 1 + self._closure]) / 2
        low, high = self._finger_limits.T
        data.ctrl[self._fingers] = low + shares * (high - low)

        forward, sideways, spin = action[BASE].tolist()
        cos, sin = math.cos(data.qpos[self.robot.yaw]), math.sin(data.qpos[self.robot.yaw])
        speeds = (forward * cos - sideways * sin, forward * sin + sideways * cos, spin)
        data.ctrl[self._base] = self._base_scale * speeds
