"""Between a task's poses, which are relative to a fixture, and the robot's map.

The fixture's heading is that of a robot which faces it squarely. For that robot x runs to the
right, y runs out from the fixture, and yaw turns to the left. See docs/reference/sites.md.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evis import units
from evis.models.sites import Fixture, MapPose
from evis.models.tasks import Dimension


def base_names(names: Iterable[str]) -> tuple[str, str, str | None]:
    """Which dimensions are the base's x, y and yaw. Raises ValueError without the first two."""
    given = {name.casefold().removeprefix("base_"): name for name in names}
    if not {"x", "y"} <= given.keys():
        raise ValueError(f"needs the dimensions x and y, not {', '.join(given.values())}")
    return given["x"], given["y"], given.get("yaw") or given.get("theta") or given.get("heading")


def other_frame(first: Any, second: Any, cos: Any, sin: Any) -> tuple[Any, Any]:
    """An offset from the fixture in the map's axes as the task's x and y, or the other way round.

    The two frames are mirror images, so the change is its own inverse. It takes numbers, arrays
    or columns, with the cosine and sine of the fixture's heading.
    """
    return first * sin - second * cos, -first * cos - second * sin


class Frame:
    """A task's base dimensions at one fixture. Those with no unit are in metres and radians."""

    def __init__(self, space: Sequence[Dimension], fixture: Fixture) -> None:
        axes = {axis.name: axis for axis in space}
        self.x, self.y, self.yaw = base_names(axes)
        self.fixture = fixture
        self._turn = math.cos(fixture.heading), math.sin(fixture.heading)
        self._metres = _size(axes[self.x], units.METRES), _size(axes[self.y], units.METRES)
        self._radians = _size(axes[self.yaw], units.RADIANS) if self.yaw else 0.0

    def to_map(self, pose: Mapping[str, Any]) -> tuple[Any, Any, Any]:
        """The x, y and heading in the map, from numbers or arrays by the dimensions' names."""
        x, y = pose[self.x] * self._metres[0], pose[self.y] * self._metres[1]
        east, north = other_frame(x, y, *self._turn)
        turned = pose.get(self.yaw or "", 0.0) * self._radians
        return self.fixture.x + east, self.fixture.y + north, self.fixture.heading + turned

    def from_map(self, x: Any, y: Any) -> tuple[Any, Any]:
        across, out = other_frame(x - self.fixture.x, y - self.fixture.y, *self._turn)
        return across / self._metres[0], out / self._metres[1]

    def map_pose(self, configuration: Mapping[str, float]) -> MapPose:
        x, y, heading = self.to_map(configuration)
        return MapPose(x=x, y=y, yaw=math.remainder(heading, math.tau))


def _size(axis: Dimension, sizes: Mapping[str, float]) -> float:
    if axis.unit and units.symbol(axis.unit) not in sizes:
        raise ValueError(f"needs {axis.name} in one of {', '.join(sizes)}, not {axis.unit!r}")
    return sizes.get(units.symbol(axis.unit), 1.0)
