"""Which starts a site blocks."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from evis.frames import Frame
from evis.models.sites import FloorPlan, Layout, MapOutline
from evis.models.tasks import Dimension
from evis_search.history import Floats, Mask
from evis_service.sites.mapped import MappedFloor
from evis_service.sites.occupancy import Grid
from evis_storage.sites import SiteRow


class Obstacles:
    """A site's boxes and map, for poses in one space. Raises ValueError if they do not fit it."""

    def __init__(self, space: Sequence[Dimension], layout: Layout, grid: Grid | None) -> None:
        self._axes, self._boxes = {axis.name: axis for axis in space}, layout.blocked
        for index, box in enumerate(layout.blocked):
            if unknown := [name for name in box if name not in self._axes]:
                raise ValueError(
                    f"Box {index} has {unknown[0]!r}, but the task has {[*self._axes]}"
                )
        try:
            frame = Frame(space, layout.fixture) if layout.fixture else None
        except ValueError as error:
            raise ValueError(f"For a fixture's pose, the task {error}") from None
        self._floor = MappedFloor(grid, frame, layout) if grid and frame else None

    @classmethod
    def stored(cls, space: Sequence[Dimension], site: SiteRow) -> Self:
        grid = Grid.unpack(MapOutline(**site.map), site.cells) if site.map and site.cells else None
        return cls(space, layout_of(site), grid)

    def is_free(self, points: Floats) -> Mask:
        """For rows of coordinates in the order of the space."""
        free = np.ones(len(points), bool)
        columns = dict(zip(self._axes, np.ascontiguousarray(points.T), strict=True))
        for box in self._boxes:
            inside = np.flatnonzero(free)
            for name, (low, high) in box.items():
                past, turn = columns[name][inside] - low, self._axes[name].turn
                past = past % turn if turn else past
                inside = inside[(past >= 0) & (past <= high - low)]
            free[inside] = False
        if self._floor and free.any():
            free[free] = self._floor.fits({name: values[free] for name, values in columns.items()})
        return free

    def blocks(self, configuration: dict[str, float]) -> bool:
        return not self.is_free(np.array([[configuration[name] for name in self._axes]]))[0]

    def plan(self) -> FloorPlan:
        outlines = self._floor.outlines([*self._axes.values()]) if self._floor else np.empty(0)
        return FloorPlan(blocked=self._boxes, obstacles=outlines.round(6).tolist())


def layout_of(site: SiteRow) -> Layout:
    return Layout.model_validate(site.layout | {"fixture": site.fixture})
