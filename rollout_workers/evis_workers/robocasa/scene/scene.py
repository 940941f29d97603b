"""A context's kitchen, built once and restored for each trial."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from robocasa.models.fixtures import Drawer
from robosuite.utils import transform_utils

from evis_workers.errors import SetupError
from evis_workers.robocasa.assets import choose_assets
from evis_workers.robocasa.embodiment import GRIPPER, IMAGE_SIZE, MODE
from evis_workers.robocasa.frame import Array, Frame, Pose
from evis_workers.robocasa.physics.controllers import (
    CompiledController,
    Controller,
    RobosuiteController,
)
from evis_workers.robocasa.physics.resting import Resting
from evis_workers.robocasa.physics.robot import Robot
from evis_workers.robocasa.physics.simplify import simplify
from evis_workers.robocasa.scene.kitchen import Kitchen, yaml_parsed_once
from evis_workers.robocasa.scene.snapshot import Snapshot
from evis_workers.robocasa.scene.visual_copy import VisualCopy
from evis_workers.robocasa.setup import Attributes, Setup

logger = logging.getLogger(__name__)

UNSTABLE = [
    int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{part}"))
    for part in ("QPOS", "QVEL", "QACC", "CTRL")
]
# MuJoCo would print its warnings and write them to a file in the working directory.
mujoco.set_mju_user_warning(logger.debug)


class BaseScene:
    """What a skill sees of a kitchen, and what a rollout does to it."""

    controller: Controller
    visual_copy: VisualCopy | None = None
    """What is drawn, if the model that is stepped has no looks."""

    def __init__(self, kitchen: Kitchen) -> None:
        self.kitchen, self.env, self.assets = kitchen, kitchen.env, kitchen.assets
        self.steps = 0
        self.pose = Pose(0, 0, 0)
        """Where the base stood when the episode began."""
        self.robot = Robot(self.env)
        self.handle = self._find_handle()
        """The geom of the fixture's handle, if it has just one."""
        self.frame = Frame(self._origin(), float(self.fixture.rot))
        self.own_start = self.frame.pose_of(self.robot.base_position, self.robot.heading)
        """Where RoboCasa's reset put the robot."""
        wrist = self.robot.data.body(self.env.robots[0].robot_model.eef_name["right"])
        self._hand_to_wrist = self.robot.hand_axes.T @ wrist.xmat.reshape(3, 3)

    @property
    def fingerprint(self) -> str:
        return self.kitchen.fingerprint

    @property
    def physics(self) -> str:
        """Which loop steps it."""
        return "fast" if isinstance(self.controller, CompiledController) else "stock"

    @property
    def fixture(self) -> Any:
        return self.kitchen.fixture()

    def place(self, pose: Pose, seed: int) -> Pose | None:
        """Begin an episode near ``pose``. Returns the pose achieved, or None if it is infeasible.

        The seed draws the parking error and robosuite's usual noise on the arm's joints.
        """
        self._restore()
        rng = np.random.default_rng(seed)
        error = self.kitchen.setup.parking_error
        parked = Pose(*rng.normal(pose, (error.position, error.position, error.yaw)))
        robot, source = self.robot, self.env.robots[0]
        robot.data.qpos[robot.arm] = rng.normal(
            source.init_qpos, source.initialization_noise["magnitude"]
        )
        robot.data.qvel[:] = robot.data.qacc_warmstart[:] = robot.data.ctrl[:] = 0
        robot.move_base(*self.frame.in_world(parked))
        self.steps = 0
        self.pose = self.frame.pose_of(robot.base_position, robot.heading)
        # Beyond a wall there is nothing to touch, and no floor either.
        if robot.touches_scene() or not self.kitchen.has_floor_at(robot.base_position):
            return None
        self.controller.hold()
        return self.pose

    def step(self, action: NDArray[Any]) -> None:
        """One control period. Gripper and mode are read as RoboCasa's gym environment does."""
        action = np.array(action, dtype=np.float64)
        for switch in (GRIPPER, MODE):
            action[switch] = -1.0 if action[switch] < 0.5 else 1.0
        self.controller.step(action)
        self.steps += 1

    def unstable(self) -> bool:
        """Whether the physics has blown up in this episode."""
        return bool(self.robot.data.warning.number[UNSTABLE].any())

    def succeeded(self) -> bool:
        """RoboCasa's own success check."""
        return bool(self.env._check_success())

    def opening(self) -> float:
        """How far the fixture is open, by its least open door, in RoboCasa's own measure."""
        fixture = self.fixture
        if isinstance(fixture, Drawer):
            return float(fixture.get_door_state(self.env)["door"])
        if not fixture.door_joint_names:
            raise SetupError(f"{fixture.name} has no door or drawer to open or close.")
        return float(min(fixture.get_joint_state(self.env, fixture.door_joint_names).values()))

    def instruction(self, template: str | None) -> str:
        """The template, or RoboCasa's own words, with the side that is true of this start."""
        if template is not None:
            return template.replace("{side}", self.pose.side)
        self.env.drawer_side = self.pose.side
        return str(self.env.get_ep_meta()["lang"])

    def state(self) -> dict[str, NDArray[np.float32]]:
        """The state that RoboCasa's gym environment would give now."""
        robot = self.robot
        base = robot.base_axes
        parts = {
            "gripper_qpos": robot.data.qpos[robot.fingers],
            "base_position": robot.base_position,
            "base_rotation": transform_utils.mat2quat(base),
            "end_effector_position_relative": (robot.hand_position - robot.base_position) @ base,
            "end_effector_rotation_relative": transform_utils.mat2quat(
                base.T @ robot.hand_axes @ self._hand_to_wrist
            ),
        }
        return {f"state.{name}": np.array(value, np.float32) for name, value in parts.items()}

    def render(self, camera: str, size: int = IMAGE_SIZE) -> NDArray[np.uint8]:
        """One upright frame."""
        if not (self.env.has_offscreen_renderer or self.visual_copy):
            raise SetupError("This scene was built without cameras.")
        sim = self.visual_copy.posed() if self.visual_copy else self.env.sim
        return np.ascontiguousarray(sim.render(size, size, camera_name=camera)[::-1])

    def close(self) -> None:
        if self.visual_copy:
            self.visual_copy.sim.free()
        self.env.close()

    def _restore(self) -> None:
        raise NotImplementedError

    def _find_handle(self) -> str | None:
        names = (f"{self.fixture.name}_door_handle_{part}" for part in ("handle", "reg_main"))
        return next((name for name in names if name in self.env.sim.model.geom_names), None)

    def _origin(self) -> Array:
        """The middle of the handle, or else of the fixture's front."""
        if self.handle is not None:
            return np.array(self.robot.data.geom(self.handle).xpos)
        _, right, _, top = self.fixture.get_ext_sites(relative=False)
        return np.array(np.mean([right, top], axis=0))


class StockScene(BaseScene):
    """Every trial begins with RoboCasa's reset and steps through robosuite."""

    def __init__(self, setup: Setup, attributes: Attributes, cameras: bool = False) -> None:
        assets = choose_assets(attributes.assets, cameras)
        super().__init__(Kitchen(setup, attributes, assets, gl=cameras, images=cameras))
        self.controller = RobosuiteController(self.env)

    def _restore(self) -> None:
        self.kitchen.reset()
        self.robot = Robot(self.env)
        # The reset has made a new simulation, which the copy must now follow.
        if self.visual_copy:
            self.visual_copy = VisualCopy(self.visual_copy.sim, self.env.sim)


class Scene(BaseScene):
    """Built once. Every trial begins from a snapshot and steps through the compiled controller."""

    def __init__(self, setup: Setup, attributes: Attributes, cameras: bool = False) -> None:
        assets = choose_assets(attributes.assets, cameras)
        with yaml_parsed_once():
            super().__init__(Kitchen(setup, attributes, assets, gl=cameras, images=False))
        self._snapshot = Snapshot(self.env, self.env.fixtures.values())
        self.controller = RobosuiteController(self.env)
        self._shortcut: Callable[[], AbstractContextManager[None]] = nullcontext
        if not self._controllers_agree():
            logger.warning("This robosuite has other control laws; rollouts use its slower loop.")
            return
        if setup.simplify and not (cameras and assets == "real"):
            self._simplify()
        else:
            self._shortcut = Resting(self.robot).left_out
        self.controller = CompiledController(self.env, self.robot)

    def step(self, action: NDArray[Any]) -> None:
        with self._shortcut():
            super().step(action)
        if isinstance(self.controller, CompiledController):
            # What env.step does besides control. Tasks count steps and watch for events here.
            self.env.timestep += 1
            self.env.cur_time += self.env.control_timestep
            self.env._post_action(action)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Every later trial begins with the joints as the block leaves them."""
        self._restore()
        yield
        self._snapshot.qpos = self.robot.data.qpos.copy()

    def _restore(self) -> None:
        self._snapshot.restore()

    def _simplify(self) -> None:
        self._restore()
        moving = {self.fixture, *map(self.kitchen.fixture, self.env.fixture_refs)}
        whole = self.env.sim
        simplify(self.env, moving)
        self.robot = Robot(self.env)
        if self.env.has_offscreen_renderer:
            self.visual_copy = VisualCopy(whole, self.env.sim)
        self._snapshot = Snapshot(self.env, moving)

    def _controllers_agree(self) -> bool:
        """Whether the compiled controller moves the robot as the installed robosuite does."""
        ends, options = [], self.robot.model.opt
        # Contact magnifies rounding errors, which would make the verdict differ between kitchens.
        flags = options.disableflags
        options.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        for controller in (self.controller, CompiledController(self.env, self.robot)):
            self._restore()
            self.robot.data.qpos[self.robot.yaw] += 0.05
            mujoco.mj_forward(self.robot.model, self.robot.data)
            controller.hold()
            for mode in (-1, -1, 1):
                controller.step(
                    np.array([-0.5, 0.3, 0.4, 0.2, -0.3, 0.1, mode, -0.8, 0.6, 0.5, 0.9, mode])
                )
            ends.append(self.robot.data.qpos.copy())
        options.disableflags = flags
        return bool(np.allclose(ends[0], ends[1], rtol=0, atol=1e-5))
