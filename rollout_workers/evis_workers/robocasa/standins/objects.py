"""A solid of about the right size for each of RoboCasa's object categories."""

import zlib
from collections.abc import Collection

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
    half = " ".join(str(side / 2) for side in BY_CATEGORY.get(category, by_type))
    colour = " ".join(f"{part / 255:.2f}" for part in colour_of(category))
    box = f'type="box" pos="0 0 0" size="{half}"'
    return f"""<mujoco model="{category}">
  <asset/>
  <worldbody><body><body name="object">
    <geom name="solid" {box} group="0"/>
    <geom name="look" {box} group="1" contype="0" conaffinity="0" rgba="{colour} 1"/>
    <geom name="reg_bbox" {box} group="1" contype="0" conaffinity="0" rgba="0 1 0 0"/>
  </body></body></worldbody>
</mujoco>"""


def colour_of(name: str) -> tuple[int, int, int]:
    """A muted colour that is the same for a name on every machine."""
    red, green, blue, _ = (130 + part % 100 for part in zlib.crc32(name.encode()).to_bytes(4))
    return red, green, blue
