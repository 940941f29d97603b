"""The units that a log's columns are in."""

import re

from evis.tables.table import TableError
from evis.units import METRES, RADIANS, SYMBOLS, symbol

# Not x_in, which is as likely the partner of x_out.
_SUFFIX = re.compile(r"(.+?)(?:\s*[(\[]\s*(\S+?)\s*[)\]]|[_ ](?!in$)([^_ ]+))", re.IGNORECASE)


def split_unit(column: str) -> tuple[str, str | None]:
    """A column's name and the unit at its end, as in yaw_deg or "x (cm)"."""
    match = _SUFFIX.fullmatch(column)
    unit = match and SYMBOLS.get((match[2] or match[3]).lower())
    return (match[1], unit) if match and unit else (column, None)


def factor(dimension: str, given: str, wanted: str) -> float:
    """What turns a value in the ``given`` unit into one in the ``wanted`` unit."""
    source, target = symbol(given), symbol(wanted)
    if source == target:
        return 1.0
    if not wanted:
        raise TableError(
            f"{dimension} is in {given} here, but the task gives it no unit: add its unit to the "
            f"task, or add --unit {dimension}= if the task's numbers are in {given} too"
        )
    for sizes in (METRES, RADIANS):
        if source in sizes and target in sizes:
            return sizes[source] / sizes[target]
    raise TableError(
        f"cannot convert {dimension} from {given!r} to the task's unit, {wanted!r}: both must be "
        f"among {', '.join(METRES)} or among {', '.join(RADIANS)}"
    )
