"""A Python callable as the policy."""

from collections.abc import Callable, Mapping
from typing import Any

from evis_workers.policies import wire
from evis_workers.policies.contract import (
    ACTION_WIDTHS,
    INSTRUCTION_KEY,
    Array,
    Needs,
    Observation,
    flat_actions,
    joined_actions,
)

PolicyFunction = Callable[[dict[str, Any]], Any]


class FunctionPolicy:
    """Calls a function with the observation of RoboCasa's gym environment.

    It returns one action or a chunk: an array with 12 columns, or the five ``action.*`` parts.
    If it has ``reset(seed)``, that is called before each episode. If it has ``frame_offsets``,
    each image has those steps as a first axis.
    """

    def __init__(self, function: PolicyFunction, address: str, chunk: int | None) -> None:
        self.address = address
        self._function = function
        self._offsets = getattr(function, "frame_offsets", None)
        self._needs = Needs("Python function", chunk, tuple(self._offsets or [0]))

    def open(self, seed: int) -> Needs:
        if reset := getattr(self._function, "reset", None):
            reset(seed)
        return self._needs

    def infer(self, observation: Observation) -> Array:
        frames = slice(None) if self._offsets else -1
        actions = self._function(
            {key: images[frames] for key, images in observation.images.items()}
            | {key: values[-1] for key, values in observation.state.items()}
            | {INSTRUCTION_KEY: observation.instruction}
        )
        with wire.reading_reply(self.address):
            if isinstance(actions, Mapping):
                return joined_actions({key: wire.numbers(actions[key]) for key in ACTION_WIDTHS})
            return flat_actions(wire.numbers(actions))

    def close(self) -> None:
        pass
