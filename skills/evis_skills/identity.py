"""The identity functions: what a state and an action look like when nothing moves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evis_skills.errors import BadDemonstrations

Array = NDArray[np.floating]


@dataclass(frozen=True)
class Identity:
    """I_S and I_A of one environment. Subclass it where zeroing columns is not enough.

    Attributes:
        velocities: State columns that are zero at rest.
        held_actions: Action columns that are absolute commands (a gripper, a position target)
            and so keep their value at rest. Every other action column is zero at rest.
    """

    velocities: tuple[int, ...] = ()
    held_actions: tuple[int, ...] = ()

    def state(self, state: Array) -> Array:
        """I_S: the same state with no movement."""
        still = state.copy()
        still[..., list(self.velocities)] = 0
        return still

    def action(self, action: Array) -> Array:
        """I_A: the action that leaves the state as it is, however often it is applied."""
        still = np.zeros_like(action)
        still[..., list(self.held_actions)] = action[..., list(self.held_actions)]
        return still

    def check(self, state_size: int, action_size: int) -> None:
        """Refuse columns that the data does not have."""
        check_columns("velocity", self.velocities, state_size)
        check_columns("held action", self.held_actions, action_size)


def check_columns(kind: str, columns: tuple[int, ...], size: int) -> None:
    """Refuse a column outside 0 to size - 1."""
    for column in columns:
        if not 0 <= column < size:
            raise BadDemonstrations(f"{kind} column {column} is outside 0 to {size - 1}")
