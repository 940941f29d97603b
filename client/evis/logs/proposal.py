"""Propose a task from the first file that is imported into it."""

import math
import re
from collections.abc import Mapping, Sequence

import polars as pl
from pydantic import ValidationError

from evis import limits
from evis.errors import describe
from evis.logs import units
from evis.logs.columns import FIELDS, PREFIXES
from evis.logs.contexts import PLACEHOLDER
from evis.logs.poses import Axis
from evis.logs.sheet import Sheet
from evis.models.imports import split_pairs
from evis.models.tasks import TaskSpec
from evis.tables.table import TableError
from evis.units import whole_turn

_POSE = re.compile(r"((base|robot|start|pose)[_. ])?(x|y|z|yaw|pitch|roll|theta|heading)", re.I)


def propose_axes(sheet: Sheet) -> list[Axis]:
    """The dimensions that the user mapped, and the columns that are named as dimensions are."""
    mapped = {
        k: sheet.require(name) for k, name in sheet.mapped.items() if name and k not in FIELDS
    }
    used = [*sheet.mapped.values(), *PLACEHOLDER.findall(sheet.options.context or "")]
    taken = {sheet.find(name) for name in used}
    free = [column for column in sheet.columns if column not in taken]
    prefixed = {c.removeprefix(p): c for p in PREFIXES for c in free if c.startswith(p)}
    stems = {units.split_unit(column)[0].lower(): column for column in free}
    posed = {stem: column for stem, column in stems.items() if _POSE.fullmatch(stem)}
    named = {name: c for name, c in (prefixed or posed).items() if name not in sheet.mapped}
    wordy = [c for c in named.values() if not sheet.cells(c).str.contains(r"^\W*\d").any()]
    if wordy:
        sheet.found["left out"] = f"{', '.join(wordy)}: text, and so no dimension"
    columns = {name: column for name, column in named.items() if column not in wordy} | mapped
    if not columns:
        raise TableError(
            "no column is named as a dimension is (x, y, yaw...): name each with "
            f"--map DIMENSION=COLUMN. The columns are {', '.join(map(repr, sheet.columns[:40]))}"
        )
    stated = dict(split_pairs(sheet.options.unit))
    return [
        Axis(name, stated.get(name, units.split_unit(columns[name])[1]) or "")
        for name in sorted(columns, key=lambda name: sheet.columns.index(columns[name]))
    ]


def propose_task(
    sheet: Sheet, axes: Sequence[Axis], values: Mapping[str, pl.Series], count: int
) -> TaskSpec:
    numbered = [f"stage-{number + 1}" for number in range(count)] if count > 1 else ["task"]
    stages = [sheet.require(name) for name in sheet.options.stage] or numbered
    space = [
        {"name": axis.name, "unit": axis.unit, **_extent(axis, values[axis.name])} for axis in axes
    ]
    policy = sheet.options.policy or sheet.options.task
    try:
        return TaskSpec.model_validate({"policy": policy, "stages": stages, "space": space})
    except ValidationError as error:
        raise TableError(f"cannot make a task from it: {describe(error.errors())}") from error


def _extent(axis: Axis, values: pl.Series) -> dict[str, float]:
    """A column with one value is fixed, and one that counts, such as a shelf's, is stepped."""
    low, high = _ends(values)
    if high - low < 1 / limits.MAGNITUDE:
        return {"low": low, "high": high}
    if not (axis.unit or _POSE.fullmatch(axis.name)) and (values == values.round()).all():
        return {"low": low, "high": high, "step": 1}
    if turn := whole_turn(axis.unit):
        # Headings of 350 and 10 degrees are 20 apart.
        wrapped = (_ends((values - start) % turn + start) for start in (-turn / 2, 0))
        narrowest = min(wrapped, key=lambda ends: ends[1] - ends[0])
        if 0 < narrowest[1] - narrowest[0] < 0.9 * (high - low):
            low, high = narrowest
    return _rounded(low, high)


def _ends(values: pl.Series) -> tuple[float, float]:
    return values.to_frame("v").select(low=pl.min("v"), high=pl.max("v")).row(0)


def _rounded(low: float, high: float) -> dict[str, float]:
    """Outwards, to a hundredth or so of the width."""
    digits = min(1 - math.floor(math.log10(high - low)), 12)
    step = 10.0**-digits
    below, above = round(low, digits), round(high, digits)
    return {
        "low": round(below - step * (below > low), digits),
        "high": round(above + step * (above < high), digits),
    }
