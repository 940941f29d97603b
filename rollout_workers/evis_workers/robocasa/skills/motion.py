"""What the state-based skills share: a state, and an expert that goes through sub-tasks."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from evis_skills.episodes import Expert
from evis_workers.robocasa.frame import Array, Pose
from evis_workers.robocasa.skills.senses import Senses

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene


class Motion(Senses, ABC):
    """A chain's state and its expert, in one scene."""

    starts: ClassVar[tuple[Pose, Pose]] = Pose(-0.55, 0.35, -0.4), Pose(0.55, 0.7, 0.4)
    """Demonstrations start within these bounds, where the expert often succeeds."""
    subtasks: ClassVar[tuple[str, ...]]
    layout: ClassVar[dict[str, int]]
    sees: ClassVar[dict[str, tuple[str, ...]]]
    """The parts of the state that each sub-task depends on."""

    def __init__(self, scene: "BaseScene") -> None:
        super().__init__(scene)
        self._slices = self.slices()

    @classmethod
    def slices(cls) -> dict[str, slice]:
        ends = np.cumsum(list(cls.layout.values())).tolist()
        widths = cls.layout.items()
        return {
            name: slice(end - size, end) for (name, size), end in zip(widths, ends, strict=True)
        }

    @abstractmethod
    def sense(self) -> Array:
        """The state now, in the order of ``layout``."""

    @abstractmethod
    def rule(self, subtask: int, state: dict[str, Array]) -> tuple[Array, bool]:
        """The expert's command in a sub-task, and whether that sub-task is over."""

    def is_possible(self) -> bool:
        """Whether the objects lie where the expert could get at them from some start."""
        return True

    def is_promising(self) -> bool:
        """Whether a demonstration from where the robot stands is worth trying."""
        return True

    def features(self) -> dict[str, float]:
        """Numbers that tell this scene from others, for this motion."""
        return {}

    def expert(self) -> Expert:
        subtask, count = 0, len(self.subtasks)

        def act(state: Array) -> tuple[Array, int]:
            nonlocal subtask
            parts = {name: state[columns] for name, columns in self._slices.items()}
            command, over = self.rule(min(subtask, count - 1), parts)
            if over and subtask < count:
                subtask += 1
                command, _ = self.rule(min(subtask, count - 1), parts)
            return command, subtask

        return act
