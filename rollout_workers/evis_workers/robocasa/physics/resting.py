"""Leaves out of a control step the parts of a kitchen that nothing is about to touch.

Most of a whole kitchen's physics is the contact of shut doors with their own cabinets.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import mujoco
import numpy as np
from numpy.typing import NDArray

from evis_workers.robocasa.frame import Array
from evis_workers.robocasa.physics.robot import Robot

# In metres. Nothing in a kitchen covers this in one control period, which would take 4 m/s.
REACH = 0.2
# A joint slower than this, in metres or radians a second, is at rest.
STILL = 1e-3


class Resting:
    """Doors and drawers rest while they are still and far from whatever moves.

    The robot and loose objects never rest, since success checks read their contacts.
    """

    def __init__(self, robot: Robot) -> None:
        model = self._model = robot.model
        self._data = robot.data
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        self._geoms = np.flatnonzero(solid & (model.geom_bodyid > 0))
        self._bodies, self._starts = np.unique(model.geom_bodyid[self._geoms], return_index=True)
        self._centres, self._halves = np.hsplit(model.geom_aabb[self._geoms], 2)
        # Fixed bodies have tree -1, which is the spare last entry of any array over trees.
        self._trees = model.body_treeid[self._bodies]
        self._restless = np.zeros(model.ntree + 1, dtype=bool)
        kinds = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)
        loose = ~np.isin(model.jnt_type, [int(kind) for kind in kinds])
        of_robot = model.body_rootid[model.jnt_bodyid] == robot.root
        self._joint_trees = model.body_treeid[model.jnt_bodyid]
        self._restless[self._joint_trees[loose | of_robot]] = True

    @contextmanager
    def left_out(self) -> Iterator[None]:
        """Inside, resting parts collide with nothing. Afterwards they are where they were."""
        model, data = self._model, self._data
        awake, needed = self._needed()
        idle, joints = self._bodies[~needed], ~awake[self._joint_trees]
        places, speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        before = model.body_contype[idle], model.body_conaffinity[idle], data.qpos[places]
        model.body_contype[idle] = model.body_conaffinity[idle] = 0
        try:
            yield
        finally:
            model.body_contype[idle], model.body_conaffinity[idle], data.qpos[places] = before
            data.qvel[speeds] = 0.0

    def _needed(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The trees that are awake, and the bodies that are theirs or within their reach."""
        model, data = self._model, self._data
        moving = self._restless.copy()
        moving[model.dof_treeid[np.abs(data.qvel) > STILL]] = True
        # An episode begins with no speed, which says nothing of what is about to fall.
        moving[:-1] |= data.time == 0
        low, high = self._boxes()

        def near(trees: NDArray[np.bool_]) -> NDArray[np.bool_]:
            own = trees[self._trees]
            gaps = np.maximum(low[:, None] - high[own], low[own] - high[:, None])
            return np.asarray((gaps.max(axis=2) < REACH).any(axis=1))

        awake = moving.copy()
        awake[self._trees[near(moving)]] = True
        awake[-1] = False
        return awake, awake[self._trees] | (near(awake) & (self._trees < 0))

    def _boxes(self) -> tuple[Array, Array]:
        """The least and greatest corner of each body."""
        axes = self._data.geom_xmat[self._geoms].reshape(-1, 3, 3)
        centres = self._data.geom_xpos[self._geoms] + np.einsum("gij,gj->gi", axes, self._centres)
        halves = np.einsum("gij,gj->gi", np.abs(axes), self._halves)
        return (
            np.minimum.reduceat(centres - halves, self._starts),
            np.maximum.reduceat(centres + halves, self._starts),
        )
