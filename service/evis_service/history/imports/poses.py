"""Read each row's configuration, in the task's units and frame."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from evis import limits
from evis.models.imports import split_pairs
from evis.tables import TableError
from evis_service.history.file_format import FIELDS
from evis_service.history.imports import units
from evis_service.history.imports.sheet import Sheet

OPTUNA_PREFIXES = ("params_", "params.", "Param ")
PREFIXES = ("configuration.", *OPTUNA_PREFIXES)


class Axis(NamedTuple):
    """A dimension as far as reading needs it. A task that is being proposed has no range yet."""

    name: str
    unit: str
    middle: float = 0.0


def find_dimensions(sheet: Sheet, axes: Sequence[Axis]) -> dict[str, str]:
    """Each dimension's column."""
    names = [axis.name for axis in axes]
    for option, given, valid in (
        ("map", sheet.mapped, [*names, *FIELDS]),
        ("unit", dict(split_pairs(sheet.options.unit)), names),
    ):
        if unknown := [key for key in given if key not in valid]:
            raise TableError(f"--{option} names {unknown[0]!r}: choose from {', '.join(valid)}")
    columns = {name: _column_of(sheet, name) for name in names}
    for column in columns.values():
        sheet.check_unambiguous(column)
    sheet.dimensions = names
    return columns


def _column_of(sheet: Sheet, name: str) -> str:
    if name in sheet.mapped:
        return sheet.require(sheet.mapped[name])
    if column := sheet.find(PREFIXES[0] + name, name, *(p + name for p in OPTUNA_PREFIXES)):
        return column
    with_unit = [c for c in sheet.columns if units.split_unit(c)[0].casefold() == name.casefold()]
    if len(with_unit) == 1:
        return with_unit[0]
    advice = f"say where it is with --map {name}=COLUMN, or join a table with --poses"
    return sheet.require(name, advice=advice)


def read_configurations(
    sheet: Sheet, axes: Sequence[Axis], columns: Mapping[str, str], exported: Mapping[str, str]
) -> dict[str, pl.Series]:
    """``exported`` gives the units of the task that the file was exported from."""
    stated = {**exported, **dict(split_pairs(sheet.options.unit))}
    factors, values = {}, {}
    for axis in axes:
        column = columns[axis.name]
        in_name = units.split_unit(column)[1] if axis.unit and column != axis.name else None
        unit = stated.get(axis.name) or in_name or axis.unit
        scale = factors[axis.name] = units.factor(axis.name, unit, axis.unit)
        values[axis.name] = sheet.numbers(column) * scale
        sheet.found[axis.name] = column if scale == 1 else f"{column}, {unit} to {axis.unit}"
        sheet.converted |= scale != 1
    if sheet.options.fixture or sheet.options.origin:
        sheet.converted = True
        values |= _from_world(sheet, axes, values, factors)
    for name, column in columns.items():
        if sheet.converted:
            # Rounding error would put 70 cm just outside a range that ends at 0.7 m.
            values[name] = values[name].round(12)
        too_large = values[name].abs() > limits.MAGNITUDE
        sheet.refuse(column, too_large, f"is beyond {limits.MAGNITUDE:g} once converted")
    return values


def _from_world(
    sheet: Sheet, axes: Sequence[Axis], world: Mapping[str, pl.Series], factors: Mapping[str, float]
) -> dict[str, pl.Series]:
    by_name = {axis.name.casefold().removeprefix("base_"): axis for axis in axes}
    if not {"x", "y"} <= by_name.keys():
        raise TableError(f"world poses need the dimensions x and y, not {', '.join(world)}")
    x, y = by_name["x"], by_name["y"]
    yaw = by_name.get("yaw") or by_name.get("theta") or by_name.get("heading")
    parts = (sheet.options.fixture or sheet.options.origin or "").split(",")
    if len(parts) != 3:
        raise TableError(f"{','.join(parts)!r} is not X,Y,ANGLE: give three numbers or columns")

    # All the geometry is in the task's unit of x, and in radians.
    y_to_x = units.factor(y.name, y.unit, x.unit)
    to_radians = units.factor(yaw.name, yaw.unit or "rad", "rad") if yaw else 1.0
    east = world[x.name] - _given(sheet, parts[0], x, factors[x.name])
    north = (world[y.name] - _given(sheet, parts[1], y, factors[y.name])) * y_to_x
    angle = yaw or Axis("the angle", "rad")
    turn = _given(sheet, parts[2], angle, factors.get(angle.name, 1.0)) * to_radians
    ahead = east * turn.cos() + north * turn.sin()
    left = north * turn.cos() - east * turn.sin()
    across, out = (-left, -ahead) if sheet.options.fixture else (ahead, left)
    relative = {x.name: across, y.name: out / y_to_x}
    if yaw:
        # Of the equal angles, the one nearest to the task's range.
        lowest = yaw.middle * to_radians - math.pi
        turned = (world[yaw.name] * to_radians - turn - lowest) % math.tau + lowest
        relative[yaw.name] = turned / to_radians
    for name in relative:
        sheet.found[name] += ", from the world frame"
    return relative


def _given(sheet: Sheet, part: str, axis: Axis, scale: float) -> pl.Series:
    """A number or a column, in the unit of the file's poses unless the column names its own."""
    try:
        number = float(part)
    except ValueError:
        column = sheet.require(part.strip())
        unit = units.split_unit(column)[1] if axis.unit else None
        return sheet.numbers(column) * (units.factor(column, unit, axis.unit) if unit else scale)
    if not math.isfinite(number):
        raise TableError(f"{part!r} is not a finite number")
    return pl.repeat(number * scale, sheet.table.height, eager=True)
