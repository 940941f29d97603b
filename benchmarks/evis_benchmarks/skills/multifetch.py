"""Fetch pick-and-place with two blocks, which gymnasium-robotics does not ship."""

import copy
import tempfile
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import gymnasium_robotics
import mujoco
import numpy as np
from gymnasium_robotics.envs.fetch import MujocoFetchEnv
from gymnasium_robotics.utils import mujoco_utils, rotations

from evis_benchmarks.skills.fetch import Fetch
from evis_skills.identity import Array

ASSETS = Path(gymnasium_robotics.__file__).parent / "envs" / "assets" / "fetch"
# Just over a block's diagonal: no block or goal overlaps another.
SEPARATION = 0.075


def _two_block_scene() -> str:
    """The stock scene with its block copied, and its paths made absolute."""
    root = ElementTree.parse(ASSETS / "pick_and_place.xml").getroot()
    for element in root.iter():
        for key in {"file", "meshdir", "texturedir"} & set(element.attrib):
            element.set(key, str(ASSETS / element.attrib[key]))
    (world,) = root.findall("worldbody")
    (second,) = copy.deepcopy(world.findall("body[@name='object0']"))
    for element in second.iter():
        element.set("name", element.attrib["name"].replace("object0", "object1"))
    world.append(second)
    return ElementTree.tostring(root, encoding="unicode")


class MultiFetch(Fetch):
    """Bring two blocks to their goals on the table. Both must be there at step 100."""

    name = "multifetch"
    blocks = 2

    def make_simulator(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            scene = Path(folder) / "two_blocks.xml"
            scene.write_text(_two_block_scene(), encoding="utf-8")
            return MujocoFetchEnv(
                model_path=str(scene),
                has_object=True,
                block_gripper=False,
                n_substeps=20,
                gripper_extra_height=0.2,
                target_in_the_air=False,
                target_offset=0.0,
                obj_range=0.15,
                target_range=0.15,
                distance_threshold=0.05,
                reward_type="sparse",
                initial_qpos={
                    "robot0:slide0": 0.405,
                    "robot0:slide1": 0.48,
                    "robot0:slide2": 0.0,
                    "object0:joint": [1.25, 0.53, 0.4, 1.0, 0.0, 0.0, 0.0],
                    "object1:joint": [1.25, 0.63, 0.4, 1.0, 0.0, 0.0, 0.0],
                },
            )

    def reset(self, seed: int) -> Array:
        simulator = self.simulator
        simulator.reset(seed=seed)
        while True:
            spots = simulator.np_random.uniform(-0.15, 0.15, (4, 2))
            apart = min(np.linalg.norm(a - b) for a, b in combinations(spots, 2)) > SEPARATION
            # As in the stock task, no block starts under the gripper.
            if apart and np.linalg.norm(spots[:2], axis=1).min() > 0.1:
                break
        spots += simulator.initial_gripper_xpos[:2]
        for block in (0, 1):
            simulator.data.joint(f"object{block}:joint").qpos[:2] = spots[block]
        simulator.goal, self.second_goal = (
            np.append(spot, simulator.height_offset) for spot in spots[2:]
        )
        mujoco.mj_forward(simulator.model, simulator.data)
        return self._keep(simulator._get_obs())

    def state_of(self, observation: Mapping[str, Array]) -> Array:
        own = observation["observation"]
        site = self.simulator.model, self.simulator.data, "object1"
        position = mujoco_utils.get_site_xpos(*site)
        return np.concatenate(
            [
                super().state_of(observation),
                position,
                position - own[:3],
                rotations.mat2euler(mujoco_utils.get_site_xmat(*site)),
                mujoco_utils.get_site_xvelp(*site) * self.simulator.dt - own[20:23],
                mujoco_utils.get_site_xvelr(*site) * self.simulator.dt,
                self.second_goal,
            ]
        )
