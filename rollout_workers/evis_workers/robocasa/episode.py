"""One rollout: place the robot, then run the stages in turn with no reset between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import TYPE_CHECKING, Literal

import numpy as np

from evis_workers.errors import BadAction
from evis_workers.robocasa.embodiment import ACTION_SIZE
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.setup import Stage
from evis_workers.robocasa.skills.skill import Skill

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

Watcher = Callable[["BaseScene"], None]


@dataclass
class Episode:
    """A rollout as it goes. ``run`` fills it in."""

    scene: "BaseScene"
    seed: int
    on_step: Watcher | None = None

    outcome: Literal["success", "failure", "infeasible"] = "failure"
    stages_completed: int = 0
    ending: str = ""
    reset_seconds: float = 0.0
    policy_seconds: float = 0.0
    physics_seconds: float = 0.0

    def run(self, pose: Pose, stages: Sequence[tuple[Stage, Skill]]) -> "Episode":
        started = perf_counter()
        feasible = self.scene.place(pose, self.seed) is not None
        self.reset_seconds = perf_counter() - started
        if not feasible:
            self.outcome, self.ending = "infeasible", "the robot does not fit here"
            return self
        if self.on_step:
            self.on_step(self.scene)
        for number, (stage, skill) in enumerate(stages, 1):
            if not self.run_stage(stage, skill, last=number == len(stages)):
                return self
            self.stages_completed = number
        self.outcome = "success"
        return self

    def run_stage(self, stage: Stage, skill: Skill, *, last: bool) -> bool:
        """Whether the stage was completed. If not, ``ending`` says why."""
        scene = self.scene
        horizon = stage.horizon or scene.kitchen.horizon()
        skill.begin(scene, stage, scene.instruction(stage.instruction), self.seed)
        for _ in range(horizon):
            asked = perf_counter()
            action = skill.act()
            answered = perf_counter()
            self.policy_seconds += answered - asked
            if action is None:
                done = scene.succeeded() if last else self._holds(stage)
                return done or self._fail("the skill stopped short of its goal")
            if np.shape(action) != (ACTION_SIZE,):
                raise BadAction(
                    f"{skill.identity} gave an action of shape {np.shape(action)}, "
                    f"but RoboCasa takes {ACTION_SIZE} numbers."
                )
            if not np.isfinite(action).all():
                return self._fail("the policy gave an action that is not finite")
            scene.step(action)
            if scene.unstable():
                return self._fail("the physics blew up")
            done = scene.succeeded() if last else stage.hands_over_early and self._holds(stage)
            self.physics_seconds += perf_counter() - answered
            if self.on_step:
                self.on_step(scene)
            if done:
                return True
        return self._fail(f"out of steps after {horizon}")

    def _holds(self, stage: Stage) -> bool:
        return stage.until is None or stage.until.holds(self.scene.opening())

    def _fail(self, why: str) -> bool:
        self.ending = why
        return False
