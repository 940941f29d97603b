"""Everything that a trial can change in a scene, kept so that the next trial starts alike."""

from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

# Fixtures show flames, water and lights by editing the model.
EDITED_IN_THE_MODEL = ("geom_rgba", "site_rgba", "site_size")


class Snapshot:
    """The simulator's state, and the switches and timers that tasks and fixtures keep."""

    def __init__(self, env: Any, fixtures: Iterable[Any]) -> None:
        self._env = env
        self._model, self._data = env.sim.model._model, env.sim.data._data
        self.qpos = self._data.qpos.copy()
        self._looks = {name: getattr(self._model, name).copy() for name in EDITED_IN_THE_MODEL}
        self._attributes = [(owner, _copy(vars(owner))) for owner in (env, *fixtures)]
        self._draws = env.rng.bit_generator.state

    def restore(self) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:] = self.qpos
        for name, values in self._looks.items():
            getattr(self._model, name)[:] = values
        for owner, attributes in self._attributes:
            owner.__dict__ = _copy(attributes)
        self._env.rng.bit_generator.state = self._draws


def _copy(value: Any) -> Any:
    """Copy containers and arrays at any depth, and share all other objects."""
    if type(value) is dict:
        return {key: _copy(member) for key, member in value.items()}
    if type(value) is list:
        return [_copy(member) for member in value]
    return value.copy() if isinstance(value, set | np.ndarray) else value
