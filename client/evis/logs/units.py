"""Units of length and angle."""

import math
import re

from evis.tables.table import TableError

_SPELLINGS = {
    "m": "m meter meters metre metres",
    "cm": "cm centimeter centimeters centimetre centimetres",
    "mm": "mm millimeter millimeters millimetre millimetres",
    "in": "in inch inches",
    "ft": "ft foot feet",
    "rad": "rad rads radian radians",
    "deg": "deg degs degree degrees °",
}
_SYMBOLS = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_ANGLES = {"rad": 1.0, "deg": math.pi / 180}
# Not x_in, which is as likely the partner of x_out.
_SUFFIX = re.compile(r"(.+?)(?:\s*[(\[]\s*(\S+?)\s*[)\]]|[_ ](?!in$)([^_ ]+))", re.IGNORECASE)


def split_unit(column: str) -> tuple[str, str | None]:
    """A column's name and the unit at its end, as in yaw_deg or "x (cm)"."""
    match = _SUFFIX.fullmatch(column)
    symbol = match and _SYMBOLS.get((match[2] or match[3]).lower())
    return (match[1], symbol) if match and symbol else (column, None)


def factor(dimension: str, given: str, wanted: str) -> float:
    """What turns a value in the ``given`` unit into one in the ``wanted`` unit."""
    source, target = (_SYMBOLS.get(unit.lower(), unit) for unit in (given, wanted))
    if source == target:
        return 1.0
    if not wanted:
        raise TableError(
            f"{dimension} is in {given} here, but the task gives it no unit: add its unit to the "
            f"task, or add --unit {dimension}= if the task's numbers are in {given} too"
        )
    for sizes in (_LENGTHS, _ANGLES):
        if source in sizes and target in sizes:
            return sizes[source] / sizes[target]
    raise TableError(
        f"cannot convert {dimension} from {given!r} to the task's unit, {wanted!r}: both must be "
        f"among {', '.join(_LENGTHS)} or among {', '.join(_ANGLES)}"
    )
