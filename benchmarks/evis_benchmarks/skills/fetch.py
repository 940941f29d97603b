"""FetchPickAndPlace-v4, and a scripted expert for any number of blocks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium_robotics.envs.fetch.pick_and_place import MujocoFetchPickAndPlaceEnv

from evis_skills import Expert, Identity, Settings
from evis_skills.identity import Array
from evis_skills.layout import columns

GAIN = 15.0
PHASES = ("reach", "grasp", "carry", "release")


def block_layout(block: int) -> dict[str, int]:
    parts = {"pos": 3, "offset": 3, "rot": 3, "vel": 6, "goal": 3}
    return {f"block{block}_{name}": width for name, width in parts.items()}


class Fetch:
    """Bring a block to a goal, in the air half the time. It must be there at step 50.

    The state is the environment's own observation and goal, regrouped by block.
    """

    name = "fetch"
    blocks = 1
    must_hold = True
    action_noise: Array = np.array([0.15, 0.15, 0.15, 0.0])

    def __init__(self) -> None:
        self.simulator = self.make_simulator()
        self.horizon = 50 * self.blocks
        numbers = range(1, self.blocks + 1)
        self.subtasks = tuple(f"{phase}-{block}" for block in numbers for phase in PHASES)[:-1]
        layout = {"gripper_pos": 3, "fingers": 2, "gripper_vel": 5}
        for block in numbers:
            layout |= block_layout(block)
        self.layout: Mapping[str, int] = layout
        self.where = {name: list(columns(layout, [name])) for name in layout}
        moving = columns(layout, [name for name in layout if name.endswith("_vel")])
        self.identity = Identity(velocities=moving, held_actions=(3,))
        self.settings = Settings(inputs={name: self._needs(name) for name in self.subtasks})

    def _needs(self, subtask: str) -> tuple[int, ...]:
        """The fingers and the block in hand; its goal too while it is carried."""
        phase, block = subtask.split("-")
        parts = ("offset", "pos", "goal") if phase == "carry" else ("offset",)
        return columns(self.layout, ["fingers", *(f"block{block}_{part}" for part in parts)])

    def make_simulator(self) -> Any:
        return MujocoFetchPickAndPlaceEnv()

    def reset(self, seed: int) -> Array:
        return self._keep(self.simulator.reset(seed=seed)[0])

    def step(self, action: Array) -> Array:
        return self._keep(self.simulator.step(action)[0])

    def _keep(self, observation: Mapping[str, Array]) -> Array:
        self.state = self.state_of(observation)
        return self.state

    def state_of(self, observation: Mapping[str, Array]) -> Array:
        own, goal = observation["observation"], observation["desired_goal"]
        return np.concatenate([own[:3], own[9:11], own[20:25], own[3:9], own[11:20], goal])

    def to_goal(self, state: Array, block: int) -> Array:
        return state[self.where[f"block{block}_goal"]] - state[self.where[f"block{block}_pos"]]

    def succeeded(self) -> bool:
        return all(
            np.linalg.norm(self.to_goal(self.state, block + 1)) < self.simulator.distance_threshold
            for block in range(self.blocks)
        )

    def expert(self) -> Expert:
        index = 0

        def act(state: Array) -> tuple[Array, int]:
            nonlocal index
            action, finished = self._control(state, index)
            index += finished
            if finished and index < len(self.subtasks):
                action, _ = self._control(state, index)
            return action, index

        return act

    def _control(self, state: Array, index: int) -> tuple[Array, bool]:
        """A sub-task's action, and whether it has finished: both from the state alone."""
        block, phase = index // len(PHASES) + 1, PHASES[index % len(PHASES)]
        offset = state[self.where[f"block{block}_offset"]]
        gap = state[self.where["fingers"]].sum()
        if phase == "reach":
            move, grip = _over_the_top(offset, 0.08), 1.0
            finished = np.linalg.norm(offset) < 0.015
        elif phase == "grasp":
            move, grip = offset, -1.0
            finished = gap < 0.052
        elif phase == "carry":
            to_goal = self.to_goal(state, block)
            # With a second block on the table, the first must pass above it.
            move, grip = _over_the_top(to_goal, 0.08 if self.blocks > 1 else 0.0), -1.0
            finished = np.linalg.norm(to_goal) < 0.012
        else:
            move, grip = offset + np.array([0, 0, 0.08 * (gap > 0.07)]), 1.0
            finished = offset[2] < -0.05
        return np.append(np.clip(GAIN * move, -1, 1), grip), bool(finished)


def _over_the_top(offset: Array, clearance: float) -> Array:
    """Head for a point above the target, which sinks onto it as the gap across closes."""
    height = np.clip(2 * np.hypot(*offset[:2]) - 0.02, 0, clearance)
    return np.append(offset[:2], offset[2] + height)
