"""Propose a task from the first file that is imported into it."""

import math
import re
from collections.abc import Mapping, Sequence

import polars as pl
from pydantic import ValidationError

from evis.errors import describe
from evis.logs import units
from evis.logs.columns import FIELDS, PREFIXES
from evis.logs.contexts import PLACEHOLDER
from evis.logs.poses import Axis
from evis.logs.sheet import Sheet
from evis.models.imports import split_pairs
from evis.models.tasks import TaskSpec
from evis.tables.table import TableError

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
    space = [{"name": axis.name, "unit": axis.unit, **_range(values[axis.name])} for axis in axes]
    policy = sheet.options.policy or sheet.options.task
    try:
        return TaskSpec.model_validate({"policy": policy, "stages": stages, "space": space})
    except ValidationError as error:
        raise TableError(f"cannot make a task from it: {describe(error.errors())}") from error


def _range(values: pl.Series) -> dict[str, float]:
    """The values' range, rounded outwards to a hundredth or so of its width."""
    low, high = values.to_frame("v").select(low=pl.min("v"), high=pl.max("v")).row(0)
    digits = min(1 - math.floor(math.log10(high - low or abs(low) or 1)), 12)
    step = 10.0**-digits
    below, above = round(low, digits), round(high, digits)
    return {
        "low": round(below - step * (below > low or low == high), digits),
        "high": round(above + step * (above < high or low == high), digits),
    }
