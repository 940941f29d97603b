"""Camera rollouts: our loop against RoboCasa's gym loop, for each maker's chunking.

Both loops play the same recorded actions, so the policy costs nothing and the trajectories are
the same. Time is CPU time on one thread, which a busy machine does not disturb.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from time import process_time
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from evis_workers.policies.contract import Array, Needs, Observation, View
from evis_workers.policies.skill import CameraSkill
from evis_workers.policies.websocket import OPENPI_NEEDS
from evis_workers.robocasa.episode import Episode
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.rendering import working_backend
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.setup import Stage
from evis_workers.robocasa.skills.catalog import Catalog
from evis_workers.robocasa.skills.skill import Skill
from evis_workers.worker.subprocess import Subprocess

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

PROTOCOLS = {
    "rldx": Needs("RLDX-1", 8, frame_offsets=(-6, -4, -2, 0)),
    "groot": Needs("GR00T N1.5", 16),
    "openpi": OPENPI_NEEDS,
}
SETUP = {"environment": "OpenDrawer", "fixture": "drawer"}
ATTRIBUTES = {"layout": 1, "assets": "stand-in"}
POSES = (Pose(0.3, 0.65, 0.0), Pose(-0.3, 0.7, 0.1), Pose(0.1, 0.8, -0.2))
HORIZON = 160


class Trial(NamedTuple):
    pose: Pose
    seed: int
    actions: Array

    def run(self, scene: "BaseScene", skill: Skill) -> Episode:
        return Episode(scene, self.seed).run(self.pose, [(Stage(horizon=len(self.actions)), skill)])


def record(scene: "BaseScene", pose: Pose, seed: int, horizon: int = HORIZON) -> Trial:
    """The scripted skill's actions from a pose."""
    stage = Stage(skill="scripted:open-drawer")
    script, actions = Catalog()(stage), list[Array]()
    if scene.place(pose, seed) is None:
        raise ValueError(f"The robot does not fit at {pose}.")
    script.begin(scene, stage, "", seed)
    while len(actions) < horizon and not scene.succeeded() and (action := script.act()) is not None:
        actions.append(np.array(action))
        scene.step(action)
    return Trial(pose, seed, np.array(actions))


class Playback:
    """A policy that plays a trial's actions, and keeps what it was shown."""

    address = "playback"

    def __init__(self, needs: Needs, actions: Array) -> None:
        self.seen: list[Observation] = []
        self._needs, self._actions = needs, actions

    def open(self, seed: int) -> Needs:
        return self._needs

    def infer(self, observation: Observation) -> Array:
        chunk = self._needs.chunk or 1
        steps = len(self.seen) * chunk + np.arange(chunk)
        self.seen.append(observation)
        return self._actions.take(steps, axis=0, mode="clip")

    def close(self) -> None:
        pass


class GymLoop:
    """Plays a trial's actions, and keeps the gym environment's observation of every step."""

    identity = "playback"

    def __init__(self, actions: Array) -> None:
        self.seen: list[dict[str, Any]] = []
        self._actions = actions

    def begin(self, scene: Any, stage: Stage, instruction: str, seed: int) -> None:
        from robocasa.wrappers.gym_wrapper import PandaOmronKeyConverter, RoboCasaGymEnv

        # Its constructor would draw a kitchen of its own; only its conversions are wanted.
        self._gym = gym = RoboCasaGymEnv.__new__(RoboCasaGymEnv)
        gym.env, gym.key_converter, gym.enable_render = scene.env, PandaOmronKeyConverter, True
        gym.render_obs_key = "robot0_agentview_left_image"
        self._scene = scene
        # The robot was placed after the reset, so observe again as a reset does.
        for observable in scene.env._observables.values():
            observable.reset()
        scene.controller.observation = scene.env._get_observations(force_update=True)

    def act(self) -> Array:
        self.seen.append(self._gym.get_observation(self._scene.controller.observation))
        action: Array = self._actions[self._scene.steps]
        return action


def differences(
    needs: Needs, ours: Sequence[Observation], gym: Sequence[dict[str, Any]]
) -> Iterator[tuple[float, float]]:
    """For each call: the share of pixel values that differ, and the largest gap in the state."""

    def image(step: int, view: View) -> Array:
        frame = Image.fromarray(gym[max(step, 0)][f"video.{view.camera}"])
        return np.asarray(frame.resize((view.size, view.size), Image.Resampling.BILINEAR))

    for now, observation in zip(range(0, len(gym), needs.chunk or 1), ours, strict=True):
        pixels = [
            observation.images[key] != [image(now + back, view) for back in needs.frame_offsets]
            for key, view in needs.views.items()
        ]
        gaps = [np.abs(value - gym[now][key]).max() for key, value in observation.state.items()]
        yield float(np.mean(pixels)), float(max(gaps))


class Comparison:
    """Lives in a child process, as a process binds its GL backend once."""

    def __init__(self) -> None:
        backend = working_backend(os.environ.get("MUJOCO_GL"))
        os.environ.update(MUJOCO_GL=backend.name, LP_NUM_THREADS="0")

    def record(self, count: int, horizon: int) -> None:
        with closing(RoboCasaRunner(cameras=True)) as runner:
            scene = runner.scene(SETUP, ATTRIBUTES)
            self._trials = [record(scene, POSES[n % len(POSES)], n, horizon) for n in range(count)]

    def stock(self) -> dict[str, float]:
        self._gym = [GymLoop(trial.actions) for trial in self._trials]
        with closing(RoboCasaRunner(stock=True, cameras=True)) as runner:
            scene = runner.scene(SETUP, ATTRIBUTES)
            began = process_time()
            self._outcomes = self._run(scene, self._gym)
            self._stock_seconds = process_time() - began
        return {
            "cameras.stock.per_hour": 3600 * len(self._trials) / self._stock_seconds,
            "cameras.rollouts": len(self._trials),
            "cameras.steps": sum(len(loop.seen) for loop in self._gym),
        }

    def ours(self, protocol: str) -> dict[str, float]:
        needs = PROTOCOLS[protocol]
        policies = [Playback(needs, trial.actions) for trial in self._trials]
        began = process_time()
        with closing(RoboCasaRunner(cameras=True)) as runner:
            outcomes = self._run(runner.scene(SETUP, ATTRIBUTES), list(map(CameraSkill, policies)))
            seconds = process_time() - began
        gaps = [
            gap
            for policy, loop in zip(policies, self._gym, strict=True)
            for gap in differences(needs, policy.seen, loop.seen)
        ]
        pixels, state = np.transpose(gaps)
        return {
            f"speedup.{protocol}": self._stock_seconds / seconds,
            f"cameras.{protocol}.per_hour": 3600 * len(self._trials) / seconds,
            f"cameras.{protocol}.pixels_differing": float(pixels.mean()),
            f"cameras.{protocol}.state_gap": float(state.max()),
            f"cameras.{protocol}.same_outcomes": float(np.mean(outcomes == self._outcomes)),
        }

    def _run(self, scene: "BaseScene", skills: Sequence[Skill]) -> Array:
        pairs = zip(self._trials, skills, strict=True)
        return np.array([trial.run(scene, skill).outcome for trial, skill in pairs])


def measure(progress: Callable[[str], object]) -> dict[str, float]:
    """The figures. Ours pays for building its scene once; the stock loop's first is free."""
    with Subprocess(Comparison, deadline=7200, recycle=1) as child:
        progress(f"Cameras: {len(POSES)} rollouts in the stock gym loop")
        child.apply(Comparison.record, len(POSES), HORIZON)
        figures: dict[str, float] = child.apply(Comparison.stock)
        for protocol in PROTOCOLS:
            progress(f"Cameras: the same rollouts, rendered for {protocol}")
            figures |= child.apply(Comparison.ours, protocol)
    return figures
