"""Units of length and angle."""

import math

_SPELLINGS = {
    "m": "m meter meters metre metres",
    "cm": "cm centimeter centimeters centimetre centimetres",
    "mm": "mm millimeter millimeters millimetre millimetres",
    "in": "in inch inches",
    "ft": "ft foot feet",
    "rad": "rad rads radian radians",
    "deg": "deg degs degree degrees °",
}
SYMBOLS = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
RADIANS = {"rad": 1.0, "deg": math.pi / 180}


def symbol(unit: str) -> str:
    return SYMBOLS.get(unit.lower(), unit)


def whole_turn(unit: str) -> float | None:
    """None for a unit that is not an angle's."""
    return {"rad": math.tau, "deg": 360.0}.get(symbol(unit))
