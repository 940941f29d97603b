"""Naming columns of a state or an action."""

import re
from collections.abc import Iterable, Mapping

from evis_skills.errors import SkillError

_SELECTION = re.compile(r"(?:(?P<part>.+)\[)?(?P<first>-?\d{1,9})(?::(?P<end>\d{1,9}))?(?(part)\])")


def columns(layout: Mapping[str, int], selections: Iterable[str]) -> tuple[int, ...]:
    """The columns that selections name: `joint_vel`, `object[3:6]`, `object[0]`, `3:6` or `-1`.

    A range leaves out its end, as in Python. Bare numbers count through the whole vector.
    """
    whole = range(sum(layout.values()))
    parts, rest = {}, whole
    for name, width in layout.items():
        parts[name], rest = rest[:width], rest[width:]
    chosen: set[int] = set()
    for selection in selections:
        if selection in parts:
            chosen.update(parts[selection])
            continue
        match = _SELECTION.fullmatch(selection.replace(" ", ""))
        if not match or (match["part"] and match["part"] not in parts):
            raise SkillError(
                f"{selection!r} names no columns; give one of {', '.join(parts)}, "
                "a part of one such as NAME[0:3], or numbers such as 6 or 3:6"
            )
        within = parts.get(match["part"], whole)
        first = int(match["first"])
        first += len(within) * (first < 0)
        end = int(match["end"] or first + 1)
        if not 0 <= first < end <= len(within):
            raise SkillError(f"{selection!r} is not within columns 0 to {len(within) - 1}")
        chosen.update(within[first:end])
    return tuple(sorted(chosen))
