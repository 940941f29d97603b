"""A solid of about the right size for each of RoboCasa's object categories."""

import colorsys
import zlib
from collections.abc import Collection

from evis_workers.robocasa.standins.boxes import box_xml

# Full sides in metres. Long objects lie along y, as RoboCasa's own do.
BY_CATEGORY = {
    "bowl": (0.14, 0.14, 0.05),
    "cutting_board": (0.32, 0.22, 0.02),
    "measuring_cup": (0.04, 0.07, 0.04),
    "plate": (0.2, 0.2, 0.02),
    "tray": (0.3, 0.2, 0.03),
}
BY_TYPE = {
    "utensil": (0.025, 0.16, 0.025),
    "tool": (0.03, 0.14, 0.025),
    "receptacle": (0.1, 0.1, 0.08),
}
OTHER = (0.05, 0.05, 0.06)


def object_xml(category: str, types: Collection[str]) -> str:
    by_type = next((size for kind, size in BY_TYPE.items() if kind in types), OTHER)
    return box_xml(category, BY_CATEGORY.get(category, by_type), _colour_of(category), "reg_bbox")


def _colour_of(name: str) -> tuple[float, float, float]:
    """The same for a name on every machine, and strong enough to stand out from the furniture."""
    return colorsys.hsv_to_rgb(zlib.crc32(name.encode()) % 360 / 360, 0.7, 0.85)
