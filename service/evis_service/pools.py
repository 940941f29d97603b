"""Stored spaces with their candidates. They never change, so recent ones are kept in memory."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from sqlalchemy import Connection, Engine, select

from evis.models.tasks import Dimension
from evis_search import Space
from evis_search.history import Floats, Mask
from evis_search.memory import cached_up_to
from evis_storage import rows, schema


class Pool(Space):
    """A space that knows its units, and whether its candidates are Sobol points."""

    def __init__(
        self,
        dimensions: Sequence[Dimension],
        candidates: Iterable[Any] | int | None,
        generated: bool,
        is_free: Callable[[Floats], Mask] | None = None,
    ) -> None:
        super().__init__(dimensions, candidates, is_free)
        self.dimensions, self.generated = list(dimensions), generated

    def is_like(self, other: Self) -> bool:
        is_same_space = (self.dimensions, self.generated) == (other.dimensions, other.generated)
        return is_same_space and np.array_equal(self.candidates, other.candidates)


def store(connection: Connection, pool: Pool) -> int:
    space = [axis.model_dump() for axis in pool.dimensions]
    columns = {"space": space, "candidates": pool.candidates.tolist(), "generated": pool.generated}
    return int(rows.add(connection, schema.pools, **columns))


@cached_up_to(64)
def get(engine: Engine, pool_id: int) -> Pool:
    # On a connection of its own, so that nothing is kept which a rollback could undo.
    with engine.connect() as connection:
        row = connection.execute(select(schema.pools).filter_by(id=pool_id)).one()
    return Pool([Dimension(**axis) for axis in row.space], row.candidates, row.generated)
