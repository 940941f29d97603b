"""RoboCasa as an environment for ``evis skills record``, ``train`` and ``evaluate``."""

from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from evis_skills import Identity, Settings
from evis_skills.episodes import Expert
from evis_workers.robocasa.episode import Episode
from evis_workers.robocasa.frame import Array, Pose
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.setup import Condition, Stage
from evis_workers.robocasa.skills.catalog import MOTIONS, ScriptedSkill
from evis_workers.robocasa.skills.drawer import OpenDrawer
from evis_workers.robocasa.skills.motion import Motion

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

SKILLS = tuple(MOTIONS)
# The shipped history, and the demo, use the other layouts.
LAYOUTS = range(41, 61)
EPISODES_IN_A_KITCHEN = 20
TRIES_IN_A_KITCHEN = 25


class MotionEnvironment:
    """Episodes of one motion. Any but the first begins where the scripted opening ends."""

    must_hold = False
    identity = Identity(held_actions=(6,))
    action_noise = np.array([0.15, 0.15, 0.15, 0.1, 0.1, 0.1, 0])

    def __init__(self, kind: type[Motion]) -> None:
        self.kind = kind
        self.name, self.horizon = kind.name, kind.horizon
        self.subtasks, self.layout = kind.subtasks, kind.layout
        columns = {name: range(part.start, part.stop) for name, part in kind.slices().items()}
        self.settings = Settings(
            hidden=(64, 64),
            inputs={
                subtask: tuple(column for part in parts for column in columns[part])
                for subtask, parts in kind.sees.items()
            },
        )
        self._runner = RoboCasaRunner()
        self._kitchens: dict[tuple[int, int], dict[str, object]] = {}

    def reset(self, seed: int) -> Array:
        rng = np.random.default_rng(seed)
        for fallback in count():
            scene = self._scene(seed // EPISODES_IN_A_KITCHEN, fallback)
            if any(self._begin(scene, rng) for _ in range(TRIES_IN_A_KITCHEN)):
                break
        self._motion = self.kind(scene)
        return self._motion.sense()

    def step(self, action: Array) -> Array:
        self._motion.scene.step(self._motion.action(action))
        return self._motion.sense()

    def succeeded(self) -> bool:
        return self._motion.scene.succeeded()

    def expert(self) -> Expert:
        return self._motion.expert()

    def _scene(self, number: int, fallback: int) -> "BaseScene":
        """The first kitchen drawn for this number in which the task is possible."""
        setup = {"environment": self.kind.environment, "fixture": "drawer", "simplify": True}
        rng = np.random.default_rng([number, fallback])
        while (number, fallback) not in self._kitchens:
            layout, seed = int(rng.choice(LAYOUTS)), int(rng.integers(2**31))
            attributes = {"layout": layout, "seed": seed, "assets": "stand-in"}
            if self.kind(self._runner.scene(setup, attributes)).is_possible():
                self._kitchens[number, fallback] = attributes
        return self._runner.scene(setup, self._kitchens[number, fallback])

    def _begin(self, scene: "BaseScene", rng: np.random.Generator) -> bool:
        seed = int(rng.integers(2**63))
        if scene.place(Pose(*rng.uniform(*self.kind.starts)), seed) is None:
            return False
        if not self.kind(scene).is_promising():
            return False
        if self.kind is OpenDrawer:
            return True
        opening = Stage(horizon=OpenDrawer.horizon, until=Condition(opened=rng.uniform(0.95, 1.1)))
        return Episode(scene, seed).run_stage(opening, ScriptedSkill(OpenDrawer), last=False)


def environment(name: str) -> MotionEnvironment:
    return MotionEnvironment(MOTIONS[name])
