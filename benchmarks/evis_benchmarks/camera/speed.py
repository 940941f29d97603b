"""The camera policy in closed loop: our loop against the stock one, and what a frame costs."""

import os
from collections.abc import Callable
from contextlib import closing, nullcontext
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from evis import read_task
from evis_benchmarks.rollouts.cameras import GymLoop
from evis_skills.camera.policy import CameraPolicy
from evis_workers.camera.server import serving
from evis_workers.data import CAMERA_POLICIES, SHIPPED
from evis_workers.policies.addresses import policy_at
from evis_workers.policies.contract import Array, Observation, Policy
from evis_workers.policies.skill import CameraSkill
from evis_workers.robocasa.embodiment import CAMERAS
from evis_workers.robocasa.episode import Episode
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.rendering import working_backend
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.setup import Stage
from evis_workers.worker.subprocess import Subprocess

_TASK = SHIPPED / "camera-open-drawer" / "task.yaml"
_LAYOUTS = range(17, 25)
# Starts are drawn here, on either side, so that some succeed and some fail.
_STARTS = Pose(0.25, 0.25, -0.4), Pose(0.7, 0.65, 0.4)
_FRAMES = 10


class _GymPolicy(GymLoop):
    """Gives a policy the gym environment's own observations, as its makers' loop does."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def begin(self, scene: Any, stage: Stage, instruction: str, seed: int) -> None:
        super().begin(scene, stage, instruction, seed)
        self._needs, self._instruction, self._plan = (
            self._policy.open(seed),
            instruction,
            list[Array](),
        )

    def act(self) -> Array:
        if not self._plan:
            seen = self._gym.get_observation(self._scene.controller.observation)
            images = {
                key: Image.fromarray(seen[f"video.{camera}"]).resize(
                    (size, size), Image.Resampling.BILINEAR
                )
                for key, (camera, _, size) in self._needs.views.items()
            }
            frames = {key: np.array([image]) for key, image in images.items()}
            state = {key: seen[key][None] for key in seen if key.startswith("state.")}
            self._plan += list(self._policy.infer(Observation(frames, state, self._instruction)))
        return self._plan.pop(0)


class _Loops:
    """Lives in a child process, as a process binds its GL backend once."""

    def __init__(self) -> None:
        backend = working_backend(os.environ.get("MUJOCO_GL"))
        os.environ.update(MUJOCO_GL=backend.name, LP_NUM_THREADS="0")
        threadpool_limits(1)
        self._task, self._policy = read_task(_TASK), CameraPolicy.load(CAMERA_POLICIES["v2"])
        self.frame_seconds(_LAYOUTS[0], coarse=True)  # Imports and compiles.

    def rollouts(self, layout: int, count: int, loop: str) -> tuple[list[str], float]:
        """The outcomes from feasible starts, and their CPU time with the policy's."""
        setup, kitchen = self._task.setup | {"simplify": loop == "simplified"}, _kitchen(layout)
        with closing(RoboCasaRunner()) as runner:
            scene, rng = runner.scene(setup, kitchen), np.random.default_rng(layout)
            drawn = (rng.uniform(*_STARTS) * [rng.choice([-1, 1]), 1, 1] for _ in range(50 * count))
            starts = [(Pose(*pose), seed) for seed, pose in enumerate(drawn)]
            starts = [start for start in starts if scene.place(*start)][:count]
        with serving(self._policy) as url, closing(policy_at(url)) as client:
            is_stock = loop == "stock"
            skill = _GymPolicy(client) if is_stock else CameraSkill(client, self._policy.identity)
            with closing(RoboCasaRunner(lambda _: skill, cameras=True, stock=is_stock)) as runner:
                began = process_time()
                scene, stages = (
                    runner.scene(setup, kitchen),
                    runner.stages(setup, self._task.stages),
                )
                # The stock loop builds its scene in every rollout, so its first one is not counted.
                began = process_time() if is_stock else began
                outcomes = [Episode(scene, seed).run(pose, stages).outcome for pose, seed in starts]
                return list(outcomes), process_time() - began

    def frame_seconds(self, layout: int, coarse: bool) -> float:
        with closing(RoboCasaRunner(cameras=True)) as runner:
            with nullcontext() if coarse else patch("evis_workers.robocasa.scene.kitchen.coarsen"):
                scene = runner.scene(self._task.setup, _kitchen(layout))
            scene.place(scene.own_start, 0)
            times = []
            for camera in CAMERAS * _FRAMES:
                began = process_time()
                scene.render(camera)
                times.append(process_time() - began)
            # Each camera's first frame compiles shaders.
            return float(np.mean(times[len(CAMERAS) :]))


def _kitchen(layout: int) -> dict[str, Any]:
    return {"layout": layout, "style": layout - 16, "assets": "stand-in"}


def measure(kitchens: int, rollouts: int, progress: Callable[[str], object]) -> dict[str, float]:
    layouts, figures = _LAYOUTS[:kitchens], {}
    with Subprocess(_Loops, deadline=7200, recycle=1000) as child:
        for name, coarse in (("full", False), ("coarse", True)):
            times = [child.apply(_Loops.frame_seconds, layout, coarse) for layout in layouts]
            figures[f"frame_ms.{name}"] = 1000 * float(np.mean(times))
        figures["speedup.rendering"] = figures["frame_ms.full"] / figures["frame_ms.coarse"]
        runs = {}
        for loop in ("stock", "whole", "simplified"):
            progress(f"The camera policy in closed loop: {loop}")
            done = [child.apply(_Loops.rollouts, layout, rollouts, loop) for layout in layouts]
            runs[loop] = np.concatenate([each for each, _ in done]), sum(t for _, t in done)
    stock, stock_seconds = runs["stock"]
    for loop, (outcomes, seconds) in runs.items():
        figures[f"policy.{loop}.per_hour"] = 3600 * len(outcomes) / seconds
        figures[f"policy.{loop}.successes"] = int((outcomes == "success").sum())
        if loop != "stock":
            figures[f"policy.{loop}.same_outcomes"] = int((outcomes == stock).sum())
            figures[f"speedup.policy.{loop}"] = stock_seconds / seconds
    return figures | {"policy.rollouts": len(stock)}
