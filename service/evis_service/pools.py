"""A space with its candidates, in the user's units and scaled to the unit cube."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection

from evis.models.tasks import Dimension
from evis_search import sobol_points
from evis_storage import rows, schema
from evis_storage.database import Database


class Pool:
    def __init__(
        self, space: Sequence[Dimension], candidates: list[list[float]], *, generated: bool
    ) -> None:
        self.space = list(space)
        self.candidates = candidates
        self.generated = generated
        self._names = [axis.name for axis in space]

    @classmethod
    def sobol(cls, space: Sequence[Dimension], count: int) -> "Pool":
        axes = []
        for axis, unit in zip(space, sobol_points(count, len(space)).T, strict=True):
            width = axis.high - axis.low
            # A ten-thousandth of the range is finer than a robot parks, and reads well.
            digits = 4 - int(np.floor(np.log10(width)))
            axes.append(np.clip(np.round(axis.low + unit * width, digits), axis.low, axis.high))
        return cls(space, _distinct(np.column_stack(axes).tolist()), generated=True)

    @classmethod
    def listed(cls, space: Sequence[Dimension], candidates: list[list[float]]) -> "Pool":
        return cls(space, _distinct(candidates), generated=False)

    @cached_property
    def unit_candidates(self) -> NDArray[np.float64]:
        return self.scaled(self.candidates)

    def scaled(self, points: ArrayLike) -> NDArray[np.float64]:
        low, high = np.array([(axis.low, axis.high) for axis in self.space]).T
        return np.asarray((np.asarray(points) - low) / (high - low))

    def configuration(self, candidate: int) -> dict[str, float]:
        return dict(zip(self._names, self.candidates[candidate], strict=True))

    def configurations(self) -> list[dict[str, float]]:
        return [self.configuration(index) for index in range(len(self.candidates))]

    def store(self, connection: Connection) -> int:
        pool_id: int = rows.add(
            connection,
            schema.pools,
            space=[axis.model_dump() for axis in self.space],
            candidates=self.candidates,
            generated=self.generated,
        )
        return pool_id


def _distinct(points: list[list[float]]) -> list[list[float]]:
    return [list(point) for point in dict.fromkeys(map(tuple, points))]


class Pools:
    """Stored pools by id. They never change, so the recent ones are kept in memory."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.get = lru_cache(maxsize=128)(self._load)

    def _load(self, pool_id: int) -> Pool:
        with self._database.read() as connection:
            row = rows.get(connection, schema.pools, pool_id)
        assert row is not None
        space = [Dimension(**axis) for axis in row.space]
        return Pool(space, row.candidates, generated=row.generated)
