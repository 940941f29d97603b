"""The whole kitchen, kept for drawing beside a model of it that has no looks."""

from typing import Any

import mujoco
import numpy as np


class VisualCopy:
    """Joints that ``source`` lacks stay as they are in ``sim``. Both are robosuite's."""

    def __init__(self, sim: Any, source: Any) -> None:
        self.sim, self._source = sim, source.data._data
        model, whole = source.model._model, sim.model._model
        sizes = np.diff(model.jnt_qposadr, append=model.nq)
        firsts = [whole.joint(model.joint(each).name).qposadr[0] for each in range(model.njnt)]
        self._places = np.arange(model.nq) + np.repeat(firsts - model.jnt_qposadr, sizes)

    def posed(self) -> Any:
        model, data = self.sim.model._model, self.sim.data._data
        data.qpos[self._places] = self._source.qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        return self.sim
