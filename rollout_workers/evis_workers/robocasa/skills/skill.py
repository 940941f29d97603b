"""What the runner asks of a skill."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from evis_workers.robocasa.setup import Stage

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene


class Skill(Protocol):
    """A frozen policy for one stage."""

    @property
    def identity(self) -> str:
        """The name and version that a rollout's provenance records."""

    def begin(self, scene: "BaseScene", stage: Stage, instruction: str, seed: int) -> None:
        """Take over from the state that the scene is in. At an episode's start it has no steps."""

    def act(self) -> NDArray[Any] | None:
        """The next action, or None once the skill holds itself finished.

        The gripper closes, and the base mode is on, at values of 0.5 and above.
        """


SkillFactory = Callable[[Stage], Skill]
