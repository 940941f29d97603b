"""Other objects in a kitchen that is already built, since a build costs more than a lesson."""

import colorsys
from typing import Any

import numpy as np

from evis_workers.robocasa.assets import DISTRACTOR
from evis_workers.robocasa.standins.objects import BY_CATEGORY, BY_TYPE, OTHER

_DISTRACTOR_SIDES = (*BY_CATEGORY.values(), BY_TYPE["receptacle"], *[OTHER] * 5)


def rearrange(scene: Any, rng: np.random.Generator) -> None:
    """Draw the objects' places as RoboCasa does, and their colours and the distractors' sizes.

    The scene must be simplified. A distractor is welded there, so it becomes a picture alone.
    """
    from robocasa.utils.errors import PlacementError

    env, robot, drawn = scene.env, scene.robot, scene.visual_copy.sim
    with scene.editing():
        env.rng.bit_generator.state = np.random.default_rng(rng.integers(2**63)).bit_generator.state
        try:
            placements = env.placement_initializer.sample(placed_objects=env.fxtr_placements)
        except PlacementError:
            return
        for name, (position, rotation, model) in placements.items():
            look, place = drawn.model._model.geom(f"{name}_look"), np.array([*position, *rotation])
            look.rgba[:3] = colorsys.hsv_to_rgb(rng.random(), 0.7, 0.85)
            if name.startswith(DISTRACTOR):
                look.size = np.array(_DISTRACTOR_SIDES[rng.integers(len(_DISTRACTOR_SIDES))]) / 2
                place[2] += look.size[2] - model.size[2] / 2
                drawn.data._data.joint(model.joints[0]).qpos = place
                solid = robot.model.geom(f"{name}_solid")
                solid.contype = solid.conaffinity = 0
            else:
                robot.data.joint(model.joints[0]).qpos = place
