"""Tasks and contexts: what is searched, and where."""

from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from evis import limits
from evis.models.base import Configuration, Name, Number, Request, Settings, Text, check_distinct


class Dimension(Request):
    name: Name
    low: Number
    high: Number
    unit: Text = ""

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if self.high - self.low < 1 / limits.MAGNITUDE:
            raise ValueError(f"{self.name}: low ({self.low}) must be below high ({self.high})")
        return self


def coordinates(
    space: Sequence[Dimension], configuration: Mapping[str, float], *, bounded: bool = True
) -> list[float]:
    """The configuration's values in the order of the space.

    Raises:
        ValueError: if its names are not the space's or, when ``bounded``, a value is out of range.
    """
    if len(configuration) != len(space) or any(axis.name not in configuration for axis in space):
        expected = [axis.name for axis in space]
        raise ValueError(f"has the dimensions {list(configuration)}, but the task has {expected}")
    for axis in space:
        if bounded and not axis.low <= configuration[axis.name] <= axis.high:
            raise ValueError(
                f"has {axis.name} = {configuration[axis.name]}, "
                f"outside the task's range of {axis.low} to {axis.high}"
            )
    return [configuration[axis.name] for axis in space]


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

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_distinct((axis.name for axis in self.space), "the dimension")
        check_distinct(self.stages, "the stage")
        for index, candidate in enumerate(self.candidates or ()):
            try:
                coordinates(self.space, candidate)
            except ValueError as error:
                raise ValueError(f"candidate {index} {error}") from None
        return self


class Task(TaskSpec):
    model_config = ConfigDict(extra="ignore")

    name: Name


class ContextSpec(Request):
    """One environment."""

    attributes: Settings = Field(default={}, description="What a worker needs to build it.")
    features: dict[Name, Number] = Field(
        default={}, max_length=limits.FEATURES, description="Numbers for finding similar contexts."
    )


class Context(ContextSpec):
    model_config = ConfigDict(extra="ignore")

    name: Name
