"""The model file of a solid box, in the form that RoboCasa reads fixtures and objects in."""

from collections.abc import Iterable


def box_xml(name: str, sides: Iterable[float], colour: Iterable[float], region: str) -> str:
    """``region`` names the geom that RoboCasa takes the outline from."""
    box = f'type="box" pos="0 0 0" size="{" ".join(str(side / 2) for side in sides)}"'
    seen = f'{box} group="1" contype="0" conaffinity="0"'
    return f"""<mujoco model="{name}">
  <asset/>
  <worldbody><body><body name="object">
    <geom name="solid" {box} group="0"/>
    <geom name="look" {seen} rgba="{" ".join(map(str, colour))} 1"/>
    <geom name="{region}" {seen} rgba="0 1 0 0"/>
  </body></body></worldbody>
</mujoco>"""
