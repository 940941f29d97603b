"""What an answer stands for, and which poses count as its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from evis_search import strength
from evis_search.qualification import Rule, Stated, rule_of
from evis_search.space import SAME_POSE
from evis_service import pools
from evis_service.pools import Pool
from evis_storage.answers import AnswerRow

BLOCKED = "The site blocks it."


def rule(fields: Stated | None) -> Rule:
    """The rule of a search that has one."""
    stated = rule_of(fields)
    assert stated is not None
    return stated


def passed(answer: AnswerRow) -> Rule:
    """The strongest rule that the answer has passed, in its search or since."""
    return rule(answer.certificate or answer.qualification)


def standard(answer: AnswerRow) -> float:
    return max(strength.standard(rule(answer.qualification)), strength.standard(passed(answer)))


def are_its_pose(connection: Connection, answer: AnswerRow, points: Any) -> NDArray[np.bool_]:
    """For each of these rows of coordinates, whether it is the answer's pose."""
    pool = pools.get(connection.engine, answer.pool_id)
    own = pool.coordinates([answer.configuration], "Answer")
    gaps = pool.offsets(np.reshape(points, (-1, len(pool.names))), own)
    return np.asarray((np.abs(gaps) <= SAME_POSE).all(axis=1))


def why_outside(pose: dict[str, float], pool: Pool) -> str | None:
    """Why a task with this pool could not give the pose, if it could not."""
    for axis in pool.dimensions:
        if why := axis.why_not(pose[axis.name]):
            return f"Its {axis.name} of {pose[axis.name]:g} is now {why}."
    own = pool.coordinates([pose], "Answer")
    if not pool.generated and not np.isclose(pool.candidates, own).all(axis=1).any():
        return "It is no longer among the task's candidates."
    return None
