"""Read each row's configuration, in the task's units and frame."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from evis import frames, limits
from evis.logs import units
from evis.logs.columns import FIELDS, OPTUNA_PREFIXES, PREFIXES
from evis.logs.sheet import POSES, Sheet
from evis.models.imports import split_pairs
from evis.models.tasks import Dimension
from evis.tables.table import TableError, plain


class Axis(NamedTuple):
    """A dimension as far as reading needs it. A task that is being proposed has no range yet."""

    name: str
    unit: str
    middle: float = 0.0


def read_configurations(
    sheet: Sheet, axes: Sequence[Axis], exported: Mapping[str, str]
) -> dict[str, pl.Series]:
    """``exported`` gives the units of the task that the file was exported from."""
    names = sheet.dimensions = [axis.name for axis in axes]
    stated = dict(split_pairs(sheet.options.unit))
    mapped = [key for key, column in sheet.mapped.items() if column]
    for option, given, valid in (("map", mapped, [*names, *FIELDS]), ("unit", stated, names)):
        if unknown := [key for key in given if key not in valid]:
            raise TableError(f"--{option} names {unknown[0]!r}: choose from {', '.join(valid)}")
    columns, factors, values = {name: _column_of(sheet, name) for name in names}, {}, {}
    for axis in axes:
        column = columns[axis.name]
        if column in sheet.twins:
            raise TableError(f"both the file and {POSES} have a column {column!r}: rename one")
        # A dimension that is itself called x_cm is in centimetres already.
        in_name = None if plain(column).endswith(plain(axis.name)) else units.split_unit(column)[1]
        unit = stated.get(axis.name, exported.get(axis.name) or in_name) or axis.unit
        scale = factors[axis.name] = units.factor(axis.name, unit, axis.unit)
        values[axis.name] = sheet.numbers(column) * scale
        sheet.found[axis.name] = column if scale == 1 else f"{column}, {unit} to {axis.unit}"
        sheet.is_converted |= scale != 1
    if sheet.options.fixture or sheet.options.origin:
        sheet.is_converted = True
        values |= _from_world(sheet, axes, values, factors)
    for name, column in columns.items() if sheet.is_converted else ():
        # Rounding error would put 70 cm just outside a range that ends at 0.7 m.
        values[name] = values[name].round(12)
        too_large = values[name].abs() > limits.MAGNITUDE
        sheet.refuse(column, too_large, f"is beyond {limits.MAGNITUDE:g} once converted")
    return values


def _column_of(sheet: Sheet, name: str) -> str:
    if name in sheet.mapped:
        return sheet.require(sheet.mapped[name])
    spellings = [PREFIXES[0] + name, name, *(prefix + name for prefix in OPTUNA_PREFIXES)]
    with_unit = [c for c in sheet.columns if plain(units.split_unit(c)[0]) in map(plain, spellings)]
    advice = f"say where it is with --map {name}=COLUMN, or join a table with --poses"
    only = with_unit if len(with_unit) == 1 else []
    return sheet.find(*spellings, *only) or sheet.require(name, advice=advice)


def _from_world(
    sheet: Sheet, axes: Sequence[Axis], world: Mapping[str, pl.Series], factors: Mapping[str, float]
) -> dict[str, pl.Series]:
    by_name = {axis.name: axis for axis in axes}
    try:
        names = frames.base_names(by_name)
    except ValueError as error:
        raise TableError(f"a world pose {error}") from None
    x, y, yaw = by_name[names[0]], by_name[names[1]], by_name.get(names[2] or "")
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
    across, out = frames.other_frame(east, north, turn.cos(), turn.sin())
    if not sheet.options.fixture:
        # An origin's own x runs ahead, and its y to the left.
        across, out = -out, -across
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
        unit = units.split_unit(column)[1]
        return sheet.numbers(column) * (units.factor(column, unit, axis.unit) if unit else scale)
    if not math.isfinite(number):
        raise TableError(f"{part!r} is not a finite number")
    return pl.repeat(number * scale, sheet.frame.height, eager=True)


def folded(values: pl.Series, axis: Dimension) -> pl.Series:
    """As `Dimension.folded`, for a column."""
    if not axis.turn:
        return values
    turns = ((values - axis.middle) / axis.turn).round()
    turned = (values - turns * axis.turn).round(12)
    return turned.zip_with(~axis.holds(values) & axis.holds(turned), values)
