"""Tasks and contexts: what is searched, and where."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from evis import limits, units
from evis.models.base import Configuration, Name, Number, Request, Settings, Text, check_distinct

# As in -3.2 to 3.2. A joint with a wider range does not come back to where it was.
_MOST_TURNS = 1.02


class Dimension(Request):
    """It is fixed if low equals high, and it wraps round if its unit is an angle's."""

    name: Name
    low: Number
    high: Number
    unit: Text = ""
    step: Number | None = Field(
        None,
        ge=1 / limits.MAGNITUDE,
        exclude_if=lambda step: step is None,
        description="Search only low, low + step and so on.",
    )

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.high < self.low:
            raise ValueError(f"{self.name}: low ({self.low}) cannot be above high ({self.high})")
        if self.step and 0 < (self.high - self.low) * (1 + 1e-9) < self.step:
            raise ValueError(f"{self.name}: the step ({self.step}) is wider than the range")
        return self

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def turn(self) -> float | None:
        """A whole turn in its unit, if it wraps round."""
        turn = units.whole_turn(self.unit)
        return turn if turn and self.high - self.low <= _MOST_TURNS * turn else None

    def holds(self, values: Any) -> Any:
        return (values >= self.low) & (values <= self.high)

    def folded(self, value: float) -> float:
        """The same angle within the range, if there is one."""
        if self.low <= value <= self.high or not (turn := self.turn):
            return value
        turned = round(value - turn * round((value - self.middle) / turn), 12)
        return turned if self.holds(turned) else value

    def why_not(self, value: float) -> str | None:
        """Why a search could not give this value, if it could not."""
        if not self.low <= value <= self.high:
            return f"outside the task's range of {self.low} to {self.high}"
        if self.step and abs(math.remainder(value - self.low, self.step)) > 1e-3 * self.step:
            return f"between the task's steps of {self.step} from {self.low}"
        return None


def _check_names(space: Sequence[Dimension], configuration: Mapping[str, float]) -> None:
    if len(configuration) != len(space) or any(axis.name not in configuration for axis in space):
        expected = [axis.name for axis in space]
        raise ValueError(f"has the dimensions {list(configuration)}, but the task has {expected}")


def coordinates(
    space: Sequence[Dimension], configuration: Mapping[str, float], *, bounded: bool = True
) -> list[float]:
    """A run's values in the order of the space, with angles folded into their ranges.

    Raises:
        ValueError: if its names are not the space's or, when ``bounded``, a value is out of range.
    """
    _check_names(space, configuration)
    point = [axis.folded(configuration[axis.name]) for axis in space]
    for axis, value in zip(space, point, strict=True):
        if bounded and not axis.holds(value):
            raise ValueError(f"has {axis.name} = {value}, {axis.why_not(value)}")
    return point


class TaskSpec(Request):
    """A frozen policy, its stages, and the space of starts to search."""

    policy: Text = Field(min_length=1, description="The policy's name and version.")
    stages: list[Name] = Field(default=["task"], min_length=1, max_length=limits.STAGES)
    space: list[Dimension] = Field(min_length=1, max_length=limits.DIMENSIONS)
    candidates: list[Configuration] | None = Field(
        None,
        min_length=1,
        max_length=limits.CANDIDATES,
        description="The starts to choose among. Sobol points when left out.",
    )
    setup: Settings = Field(default={}, description="What a worker needs to run the task.")
    learns_from: list[Name] | None = Field(
        None,
        max_length=limits.LINKED_TASKS,
        exclude_if=lambda names: names is None,
        description="Tasks whose rollouts guide its searches. They stay as they are when left out.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_distinct((axis.name for axis in self.space), "the dimension")
        check_distinct(self.stages, "the stage")
        check_distinct(self.learns_from or (), "in learns_from, the task")
        for index, candidate in enumerate(self.candidates or ()):
            try:
                _check_names(self.space, candidate)
                for axis in self.space:
                    if why := axis.why_not(candidate[axis.name]):
                        raise ValueError(f"has {axis.name} = {candidate[axis.name]}, {why}")
            except ValueError as error:
                raise ValueError(f"candidate {index} {error}") from None
        return self


class Task(TaskSpec):
    model_config = ConfigDict(extra="ignore")

    name: Name


class NextVersion(Request):
    """A task like another, for a retrained policy."""

    name: Name
    policy: Text = Field(min_length=1, description="The new policy's name and version.")


class ContextSpec(Request):
    """One environment."""

    attributes: Settings = Field(default={}, description="What a worker needs to build it.")
    features: dict[Name, Number] = Field(
        default={}, max_length=limits.FEATURES, description="Numbers for finding similar contexts."
    )


class Context(ContextSpec):
    model_config = ConfigDict(extra="ignore")

    name: Name
