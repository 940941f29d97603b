"""The choices that training leaves open."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from evis_skills.chain_file import MAX_LAYERS
from evis_skills.errors import SkillError


@dataclass(frozen=True)
class Settings:
    """How to train. `Settings().faithful()` is TASC as published.

    Attributes:
        steps: Gradient steps for each sub-task.
        learning_rate: Adam's peak rate; it warms up, then decays to zero on a cosine.
        padding: Whether to pad each sub-trajectory with as many steady states as it has steps.
        padding_noise: The padding's epsilon, in standard deviations of each column.
        threshold: Phi. Nearer 1, a sub-task waits until it is surer that it has finished.
        min_std: Floor of the policy's standard deviation, as a share of each action's spread.
            Without one the likelihood is won on the easy steps and the hard ones go unlearned.
        min_scale: Floor of the spread by which a state column is divided, in the state's units,
            so that a column that hardly varies is not blown up.
        variance_weight: An addition. Weighs each term of the loss by its variance to this power
            (beta-NLL): 0 is the plain likelihood, and 1 fits the mean as least squares would.
        moving_stops: An addition. Every other padding row keeps its velocities. Otherwise a
            sub-policy learns to terminate only at rest, and can run through its end point.
        inputs: An addition. For a sub-task's name, the only state columns that it may see.
    """

    steps: int = 5000
    hidden: tuple[int, ...] = (128, 128)
    batch_size: int = 128
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    seed: int = 0
    padding: bool = True
    padding_noise: float = 0.05
    threshold: float = 0.0
    min_std: float = 0.1
    min_scale: float = 0.01
    variance_weight: float = 0.0
    moving_stops: bool = True
    inputs: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "learning_rate", "min_std", "min_scale"):
            if not 0 < getattr(self, name) < math.inf:
                raise SkillError(f"{name} is {getattr(self, name)}; it must be above 0")
        for name in ("weight_decay", "seed", "padding_noise", "variance_weight"):
            if not 0 <= getattr(self, name) < math.inf:
                raise SkillError(f"{name} is {getattr(self, name)}; it must be 0 or more")
        if not -1 < self.threshold < 1:
            raise SkillError(f"threshold is {self.threshold}; it must lie between -1 and 1")
        if not 1 <= len(self.hidden) <= MAX_LAYERS or min(self.hidden) < 1:
            raise SkillError(f"hidden is {self.hidden}; give 1 to {MAX_LAYERS} positive widths")

    def faithful(self) -> "Settings":
        """These settings without our additions."""
        return replace(self, moving_stops=False, variance_weight=0.0, inputs={})
