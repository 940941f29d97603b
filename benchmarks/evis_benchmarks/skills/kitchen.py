"""FrankaKitchen-v1: the kettle, then the microwave, then the slide cabinet."""

from collections.abc import Mapping

import numpy as np
from gymnasium_robotics.envs.franka_kitchen.kitchen_env import KitchenEnv

from evis_benchmarks.skills.kitchen_expert import SUBTASKS, KitchenExpert
from evis_skills import Expert, Identity, Settings
from evis_skills.identity import Array
from evis_skills.layout import columns

GOALS = ["kettle", "microwave", "slide cabinet"]


class Kitchen:
    """All three must be within the environment's tolerance at once, having got there in order.

    The state is the environment's own 59 values, and actions are its joint velocities. Every
    episode starts from one pose: a seed changes only the observation noise.
    """

    name = "kitchen"
    subtasks: tuple[str, ...] = SUBTASKS
    horizon = 280
    must_hold = False
    action_noise: Array = np.array([0.1] * 7 + [0.0] * 2)

    def __init__(self) -> None:
        self.simulator = KitchenEnv(GOALS, remove_task_when_completed=False)
        self.layout: Mapping[str, int] = {
            "arm": 7,
            "fingers": 2,
            "robot_vel": 9,
            "stove_and_light": 10,
            "slide": 1,
            "hinges": 2,
            "microwave": 1,
            "kettle": 7,
            "object_vel": 20,
        }
        moving = columns(self.layout, ["robot_vel", "object_vel"])
        self.identity = Identity(velocities=moving, held_actions=(7, 8))
        objects = {"kettle": "kettle[0:3]", "microwave": "microwave", "slide": "slide"}
        self.settings = Settings(
            inputs={
                name: columns(self.layout, ["arm", "fingers", objects[name.split("-")[1]]])
                for name in SUBTASKS
            }
        )

    def reset(self, seed: int) -> Array:
        self.achieved = 0
        return np.asarray(self.simulator.reset(seed=seed)[0]["observation"])

    def step(self, action: Array) -> Array:
        observation, self.achieved, *_ = self.simulator.step(action)
        return np.asarray(observation["observation"])

    def succeeded(self) -> bool:
        in_order: bool = self.simulator.episode_task_completions == GOALS
        return in_order and self.achieved == len(GOALS)

    def expert(self) -> Expert:
        return KitchenExpert(self.simulator.model, self.simulator.data)
