"""Poses relative to a fixture."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evis_workers.errors import SetupError

Array = NDArray[np.floating]


class Pose(NamedTuple):
    """The base's origin, as someone who faces the fixture would measure it from the handle."""

    x: float
    """Metres to the right."""
    y: float
    """Metres out from the fixture."""
    yaw: float
    """Radians to the left from facing the fixture squarely."""

    @classmethod
    def of(cls, configuration: Mapping[str, float]) -> "Pose":
        if not {"x", "y"} <= configuration.keys() <= set(cls._fields):
            raise SetupError(
                "RoboCasa tasks have the dimensions x, y and optionally yaw, "
                f"but this one has {', '.join(configuration)}."
            )
        return cls(configuration["x"], configuration["y"], configuration.get("yaw", 0.0))

    @property
    def side(self) -> str:
        """The side on which a robot at this pose sees the fixture."""
        leftwards = self.x * math.cos(self.yaw) - self.y * math.sin(self.yaw)
        return "left" if leftwards > 0 else "right"


@dataclass(frozen=True, eq=False)
class Frame:
    """A fixture's own axes, at its handle: x to the right, y into the fixture, z up."""

    origin: Array
    turn: float

    @cached_property
    def axes(self) -> Array:
        cos, sin = math.cos(self.turn), math.sin(self.turn)
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    def local(self, point: Array) -> Array:
        return (point - self.origin) @ self.axes

    def in_world(self, pose: Pose) -> tuple[Array, float]:
        """The position and the heading of a base at ``pose``."""
        position = self.origin + self.axes @ np.array([pose.x, -pose.y, 0])
        return position, self.turn + math.pi / 2 + pose.yaw

    def pose_of(self, position: Array, heading: float) -> Pose:
        x, inwards, _ = self.local(position).tolist()
        return Pose(x, -inwards, math.remainder(heading - self.turn - math.pi / 2, math.tau))
