"""What a camera policy reads and returns, whatever carries it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from evis.errors import EvisError
from evis_workers.errors import NotReady
from evis_workers.robocasa.embodiment import ACTION_SIZE, CAMERAS, IMAGE_SIZE

Array = NDArray[Any]

POLICY_SECONDS = 120.0
INSTRUCTION_KEY = "annotation.human.task_description"
STATE_WIDTHS = {
    "state.end_effector_position_relative": 3,
    "state.end_effector_rotation_relative": 4,
    "state.gripper_qpos": 2,
    "state.base_position": 3,
    "state.base_rotation": 4,
}
# In the order of RoboCasa's flat action.
ACTION_WIDTHS = {
    "action.end_effector_position": 3,
    "action.end_effector_rotation": 3,
    "action.gripper_close": 1,
    "action.base_motion": 4,
    "action.control_mode": 1,
}


class PolicyError(EvisError):
    """The policy cannot be used as it is set up. That is never evidence about the skill."""


class PolicyDown(PolicyError, NotReady):
    """The policy server is not answering. Large models take minutes to open their port."""


class View(NamedTuple):
    """A camera, rendered at one size and scaled to another as the makers' loop does."""

    camera: str
    rendered: int = IMAGE_SIZE
    size: int = IMAGE_SIZE


GYM_VIEWS = {f"video.{camera}": View(camera) for camera in CAMERAS}


@dataclass(frozen=True)
class Needs:
    """What a policy reads at each call.

    Attributes:
        kind: The sort of server, for people to read.
        chunk: Actions executed for each call. None executes all that come back.
        frame_offsets: Control steps before the call, oldest first, the last being 0.
        state_offsets: The same, for the state.
        views: The images, by the policy's own names for them.
        policy: Its name and version, if the server gives them.
    """

    kind: str
    chunk: int | None
    frame_offsets: tuple[int, ...] = (0,)
    state_offsets: tuple[int, ...] = (0,)
    views: Mapping[str, View] = field(default_factory=GYM_VIEWS.copy)
    policy: str | None = None

    def __post_init__(self) -> None:
        for offsets in (self.frame_offsets, self.state_offsets):
            if not offsets or list(offsets) != sorted(offsets) or offsets[-1] != 0:
                raise PolicyError(f"The offsets {list(offsets)} must rise and end at 0.")
        if self.chunk is None and len(self.frame_offsets) > 1:
            raise PolicyError("A policy that reads earlier frames needs a fixed --chunk.")


class Observation(NamedTuple):
    """Images are uint8 (T, size, size, 3) and states float32 (T, width), oldest first."""

    images: dict[str, Array]
    state: dict[str, Array]
    instruction: str


class Policy(Protocol):
    """One episode at a time: `open`, any number of `infer`, then `close`."""

    address: str

    def open(self, seed: int) -> Needs:
        """Begin an episode, leaving other clients' episodes alone."""

    def infer(self, observation: Observation) -> Array:
        """The next actions, as (N, 12)."""

    def close(self) -> None: ...


def flat_actions(actions: Array) -> Array:
    """One action or a chunk of them, as (N, 12). Raises ValueError for any other shape."""
    chunk = np.atleast_2d(actions)
    if chunk.ndim != 2 or chunk.shape[1] != ACTION_SIZE or not len(chunk):
        raise ValueError(f"actions of shape {actions.shape}, where (N, {ACTION_SIZE}) is needed")
    return chunk


def joined_actions(parts: Mapping[str, Array]) -> Array:
    """Named parts, each (N, width), as (N, 12). They are ordered by name, never as they came."""
    columns = [np.atleast_2d(parts[key]) for key in ACTION_WIDTHS]
    for (key, width), column in zip(ACTION_WIDTHS.items(), columns, strict=True):
        if column.shape != (len(columns[0]), width):
            raise ValueError(f"{key} of shape {column.shape}, not {(len(columns[0]), width)}")
    return flat_actions(np.concatenate(columns, axis=1))
