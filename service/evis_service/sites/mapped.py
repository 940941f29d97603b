"""A task's starts on an occupancy map: where the robot's base fits, and what lies around."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import shapely

from evis.frames import Frame
from evis.models.sites import Layout
from evis.models.tasks import Dimension
from evis_search.history import Floats, Mask
from evis_service.sites.occupancy import Grid

_MOST_CELLS_DRAWN = 300


class MappedFloor:
    """Raises ValueError if the fixture is outside the map, or the footprint crosses itself."""

    def __init__(self, grid: Grid, frame: Frame, layout: Layout) -> None:
        self._grid, self._frame, self._footprint = grid, frame, layout.footprint
        metres = (layout.robot_radius or 0) + layout.footprint_padding
        self._clearance = metres / grid.outline.resolution + 1e-9
        if layout.footprint and not shapely.Polygon(layout.footprint).is_valid:
            raise ValueError("The footprint's corners must go round it in order")
        x, y = frame.fixture.x, frame.fixture.y
        cell = grid.to_cells(x, y)
        if (cell < 0).any() or (cell > grid.size).any():
            xs, ys = grid.from_cells(np.array([*product((0, grid.size[0]), (0, grid.size[1]))]))
            raise ValueError(
                f"The fixture at x {x:g}, y {y:g} is outside the map, whose corners lie between "
                f"x {xs.min():g} and {xs.max():g}, and y {ys.min():g} and {ys.max():g} m. Check "
                "its pose, and the map's origin and resolution"
            )

    def fits(self, poses: Mapping[str, Floats]) -> Mask:
        """Whether the whole base lies within the map, and clear of every blocked cell."""
        grid, clearance = self._grid, self._clearance
        x, y, heading = (np.reshape(each, (-1, 1)) for each in self._frame.to_map(poses))
        ahead, left = np.transpose(self._footprint or [[0.0, 0.0]])
        cos, sin = np.cos(heading), np.sin(heading)
        corners = grid.to_cells(x + ahead * cos - left * sin, y + ahead * sin + left * cos)
        within = (corners >= clearance) & (corners + clearance <= grid.size)
        fits = np.asarray(within.all(axis=(1, 2)))
        if fits.any():
            corners = corners[fits]
            near = np.asarray(shapely.box(*grid.rectangles(corners.reshape(-1, 2), clearance).T))
            bases = shapely.polygons(corners) if self._footprint else shapely.points(corners[:, 0])
            hits = shapely.STRtree(near).query_nearest(bases, clearance, all_matches=False)[0]
            fits[np.flatnonzero(fits)[hits]] = False
        return fits

    def outlines(self, space: Sequence[Dimension]) -> Floats:
        """(N, 4, 2) corners of the obstacles in and around the task's range, in its x and y."""
        grid, frame = self._grid, self._frame
        ends = {axis.name: (axis.low, axis.high) for axis in space}
        x, y = np.transpose([*product(ends[frame.x], ends[frame.y])])
        reach = grid.to_cells(*frame.to_map({frame.x: x, frame.y: y})[:2])
        boxes = grid.rectangles(reach, float(np.ptp(reach, axis=0).max()), _MOST_CELLS_DRAWN)
        corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        return np.stack(frame.from_map(*grid.from_cells(corners)), axis=-1)
