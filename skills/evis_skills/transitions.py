"""Transition points as users write them."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from evis_skills.chain import MAX_SUBTASKS
from evis_skills.errors import BadDemonstrations

MAX_FILE_BYTES = 2**24


def read_transitions(path: Path) -> dict[str, Any]:
    """A JSON object from each demonstration's name to its list of points."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES} bytes")
        points = json.loads(text, object_pairs_hook=_without_repeats)
        if not isinstance(points, dict):
            raise ValueError("it is not a JSON object")
    except (OSError, ValueError, RecursionError) as error:
        raise BadDemonstrations(
            f"cannot read transition points from {path}: {error}. "
            'Expected JSON such as {"demo_0": [12, 30], "demo_1": [14, 33]}'
        ) from error
    return points


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{name} is listed {count} times")
    return dict(pairs)


def inner_points(name: str, points: Any, steps: int) -> tuple[int, ...]:
    """The points between sub-tasks. The paper's list also has the start and the end."""
    listed = points if isinstance(points, list) else [points]
    if len(listed) > MAX_SUBTASKS + 1:
        raise BadDemonstrations(
            f"{name} has {len(listed)} transition points; a chain has at most {MAX_SUBTASKS} "
            "sub-tasks. Give the steps at which sub-tasks begin, not a label for every step"
        )
    for point in listed:
        if not (type(point) is int or (type(point) is float and point.is_integer())):
            raise BadDemonstrations(f"{name}: transition point {point!r} is not a step number")
    if listed and listed[0] == 0:
        listed = listed[1:]
    if listed and listed[-1] in (steps - 1, steps):
        listed = listed[:-1]
    return tuple(int(point) for point in listed)
