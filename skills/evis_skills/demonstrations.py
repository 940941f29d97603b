"""Demonstrations and the transition points that cut them into sub-tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from evis_skills.chain import MAX_SUBTASKS
from evis_skills.errors import BadDemonstrations
from evis_skills.identity import Array, Identity


@dataclass(frozen=True, eq=False)
class Demonstration:
    """One successful episode.

    Attributes:
        states: Shape (steps, state size).
        actions: Shape (steps, action size); row t was chosen in state t.
        transitions: The step at which each sub-task after the first begins, so N - 1 points for
            N sub-tasks. The last sub-task ends at the last step.
        name: What errors call it.
    """

    states: Array
    actions: Array
    transitions: tuple[int, ...]
    name: str = "demonstration"

    def __post_init__(self) -> None:
        for kind, values in (("states", self.states), ("actions", self.actions)):
            if values.ndim != 2 or values.shape[0] < 2 or values.shape[1] < 1:
                raise self._bad(f"{kind} have shape {values.shape}; expected (2+ steps, columns)")
            if not np.isfinite(values).all():
                step, column = np.argwhere(~np.isfinite(values))[0]
                raise self._bad(
                    f"{kind} hold {values[step, column]} at step {step}, column {column}"
                )
        steps = len(self.states)
        if steps != len(self.actions):
            raise self._bad(f"{steps} states but {len(self.actions)} actions")
        for point in self.transitions:
            if not 0 < point < steps - 1:
                raise self._bad(
                    f"transition point {point} is out of range: with {steps} steps, "
                    f"points lie from 1 to {steps - 2}"
                )
        for before, after in pairwise(self.transitions):
            if after <= before:
                raise self._bad(f"transition points must increase, but {after} follows {before}")

    def _bad(self, problem: str) -> BadDemonstrations:
        return BadDemonstrations(f"{self.name}: {problem}")

    def span(self, subtask: int) -> tuple[int, int]:
        """The first step of a sub-task, and the step at which it terminates."""
        points = (0, *self.transitions, len(self.states) - 1)
        return points[subtask], points[subtask + 1]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Demonstrations of one task, which all pass through the same sub-tasks in the same order.

    Attributes:
        layout: The named parts of a state and their widths, in order.
        environment: The name of the environment that they came from, if EVIS knows it.
    """

    demonstrations: Sequence[Demonstration]
    subtasks: tuple[str, ...]
    identity: Identity = field(default_factory=Identity)
    layout: Mapping[str, int] = field(default_factory=dict)
    environment: str = ""

    def __post_init__(self) -> None:
        if not self.demonstrations:
            raise BadDemonstrations("there are no demonstrations")
        if not 1 <= len(self.subtasks) <= MAX_SUBTASKS:
            raise BadDemonstrations(
                f"{len(self.subtasks)} sub-tasks; a chain has from 1 to {MAX_SUBTASKS}"
            )
        if len(set(self.subtasks)) < len(self.subtasks):
            raise BadDemonstrations(f"sub-task names must differ: {', '.join(self.subtasks)}")
        for demo in self.demonstrations:
            if len(demo.transitions) != len(self.subtasks) - 1:
                raise BadDemonstrations(
                    f"{demo.name} has {len(demo.transitions)} transition points, but "
                    f"{len(self.subtasks)} sub-tasks need {len(self.subtasks) - 1}: "
                    "the step at which each sub-task after the first begins"
                )
            sizes = demo.states.shape[1], demo.actions.shape[1]
            if sizes != (self.state_size, self.action_size):
                raise BadDemonstrations(
                    f"{demo.name} has {sizes[0]} state and {sizes[1]} action columns, but "
                    f"{self.demonstrations[0].name} has {self.state_size} and {self.action_size}"
                )
        if not self.layout:
            object.__setattr__(self, "layout", {"state": self.state_size})
        if sum(self.layout.values()) != self.state_size:
            raise BadDemonstrations(
                f"the layout {dict(self.layout)} does not add up to {self.state_size} columns"
            )
        self.identity.check(self.state_size, self.action_size)

    @property
    def state_size(self) -> int:
        return int(self.demonstrations[0].states.shape[1])

    @property
    def action_size(self) -> int:
        return int(self.demonstrations[0].actions.shape[1])
