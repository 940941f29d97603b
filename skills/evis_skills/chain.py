"""A trained chain and its execution, on numpy alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evis_skills.errors import BadState
from evis_skills.identity import Array

MAX_SUBTASKS = 64

State = ArrayLike | Mapping[str, ArrayLike]


@dataclass(frozen=True, eq=False)
class SubPolicy:
    """The mean of one sub-task's Gaussian policy: a ReLU network from a raw state.

    Attributes:
        layers: (weights, bias) pairs. The last output is the termination indicator.
    """

    name: str
    layers: tuple[tuple[Array, Array], ...]

    def __call__(self, state: Array) -> tuple[Array, float]:
        """The action and the termination indicator: near -1 to go on, near +1 to stop."""
        values = state
        for weights, bias in self.layers[:-1]:
            values = np.maximum(values.dot(weights) + bias, 0)
        weights, bias = self.layers[-1]
        values = values.dot(weights) + bias
        return values[:-1], float(values[-1])


@dataclass(frozen=True, eq=False)
class Chain:
    """Sub-policies that run one after another. It holds no episode state: see `start`.

    Attributes:
        layout: The named parts of a state and their widths, in order.
        action_low: Actions are clipped to the range seen in the demonstrations.
        threshold: A sub-task ends once its termination indicator reaches this.
        metadata: How it was made. Any JSON. `evis skills evaluate` reads its `environment`.
    """

    policies: tuple[SubPolicy, ...]
    layout: Mapping[str, int]
    action_low: Array
    action_high: Array
    threshold: float = 0.0
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def subtasks(self) -> tuple[str, ...]:
        return tuple(policy.name for policy in self.policies)

    @property
    def state_size(self) -> int:
        return int(self.policies[0].layers[0][0].shape[0])

    @property
    def action_size(self) -> int:
        return len(self.action_low)

    def start(self) -> "Run":
        """Begin an episode."""
        return Run(self)

    def vector(self, state: State) -> Array:
        """A state as the networks take it, from a vector or from its named parts."""
        if isinstance(state, Mapping):
            for name, width in self.layout.items():
                if name not in state or np.size(state[name]) != width:
                    raise BadState(f"the state needs {name!r} with {width} values")
            state = np.concatenate([np.ravel(state[name]) for name in self.layout])
        values = np.asarray(state, dtype=np.float32)
        if values.shape != (self.state_size,):
            raise BadState(
                f"the state has shape {values.shape}; this chain takes {self.state_size} values"
            )
        return values


class Run:
    """One episode of a chain. It moves forwards only, by at most one sub-task a step.

    Attributes:
        subtask: The index of the sub-policy in control.
        done: The last sub-policy has terminated. Further actions still come from it.
    """

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.subtask = 0
        self.done = False

    def act(self, state: State) -> Array:
        """The action for this state. When a sub-task ends, the next one answers at once."""
        chain = self.chain
        values = chain.vector(state)
        action, indicator = chain.policies[self.subtask](values)
        if self.terminates(indicator):
            if self.subtask + 1 == len(chain.policies):
                self.done = True
            else:
                self.subtask += 1
                action, _ = chain.policies[self.subtask](values)
        clipped: Array = np.minimum(np.maximum(action, chain.action_low), chain.action_high)
        return clipped

    def terminates(self, indicator: float) -> bool:
        """The switching rule."""
        return indicator >= self.chain.threshold
