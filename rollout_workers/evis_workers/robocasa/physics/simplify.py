"""A cheaper model of the same kitchen. Cameras draw a `VisualCopy` of the whole one.

Every surface stays where it is. What changes is that doors, drawers and distractor objects which
the task never mentions are welded in place, and that nothing is kept for drawing.
"""

import xml.etree.ElementTree as ET
from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np
from robosuite.utils.binding_utils import MjSim
from robosuite.utils.mjcf_utils import array_to_string

from evis_workers.robocasa.assets import DISTRACTOR

SHUT = 1e-3
PLACEMENT = ("pos", "quat", "euler", "axisangle", "xyaxes", "zaxis", "childclass")


def simplify(env: Any, fixtures: Collection[Any]) -> None:
    """Swap the environment's simulation for one in which only ``fixtures`` and objects move."""
    env.sim.forward()
    whole = env.sim.data._data
    root = ET.fromstring(env.edit_model_xml(env.model.get_xml()))
    bodies = {body.get("name"): body for body in root.iterfind("worldbody/body")}

    welded = set()
    for fixture in env.fixtures.values():
        if fixture not in fixtures:
            welded |= _weld_if_shut(bodies[fixture.root_body], whole)
            # It would look for joints and regions that are gone.
            fixture.update_state = lambda env: None
    for name, model in list(env.objects.items()):
        if name.startswith(DISTRACTOR):
            _weld_object(bodies[model.root_body], whole)
    for actuators in root.iterfind("actuator"):
        actuators[:] = [each for each in actuators if each.get("joint") not in welded]
    _drop_looks(root, kept=tuple(f"{fixture.name}_" for fixture in fixtures))
    kept = {env.robots[0].robot_model.root_body, *(each.root_body for each in fixtures)}
    for name, body in bodies.items():
        if name not in kept and body.find(".//joint") is None:
            _merge_into_world(body)

    sim = MjSim.from_xml_string(ET.tostring(root, encoding="unicode"))
    model, data = sim.model._model, sim.data._data
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
    for joint in range(model.njnt):
        name = model.joint(joint).name
        data.joint(joint).qpos = whole.joint(name).qpos
        data.joint(joint).qvel = whole.joint(name).qvel
    sim.forward()

    env.sim = sim
    env.robots[0].reset_sim(sim)
    env.robots[0].setup_references()
    env.obj_body_id = {
        name: model.body(each.root_body).id
        for name, each in env.objects.items()
        if not name.startswith(DISTRACTOR)
    }


def _weld_if_shut(fixture: ET.Element, data: Any) -> set[str]:
    """Remove the joints that rest at zero, and return their names."""
    welded = set()
    for body in fixture.iter("body"):
        for joint in body.findall("joint"):
            name = joint.attrib["name"]
            if np.abs(data.joint(name).qpos).max() < SHUT:
                body.remove(joint)
                welded.add(name)
    return welded


def _weld_object(body: ET.Element, data: Any) -> None:
    settled = data.body(body.attrib["name"])
    body[:] = [child for child in body if child.tag != "joint"]
    body.set("pos", array_to_string(settled.xpos))
    body.set("quat", array_to_string(settled.xquat))


def _merge_into_world(root: ET.Element) -> None:
    """Frames place geoms as bodies do, and cost nothing at run time."""
    for body in list(root.iter("body")):
        body.tag = "frame"
        body.attrib = {key: value for key, value in body.attrib.items() if key in PLACEMENT}
        body[:] = [child for child in body if child.tag in ("body", "geom")]


def _drop_looks(root: ET.Element, kept: tuple[str, ...]) -> None:
    """Remove what only a camera needs. The regions of the ``kept`` fixtures are read by checks."""
    for body in [*root.iterfind("worldbody"), *root.iter("body")]:
        body[:] = [child for child in body if not _is_only_seen(child, kept)]
    used = {geom.get("mesh") for geom in root.iter("geom")}
    for assets in root.iterfind("asset"):
        assets[:] = [each for each in assets if each.tag == "mesh" and each.get("name") in used]
    for element in root.iter():
        element.attrib.pop("material", None)


def _is_only_seen(element: ET.Element, kept: tuple[str, ...]) -> bool:
    name = element.get("name", "")
    if element.tag != "geom":
        return element.tag in ("camera", "light")
    intangible = element.get("contype") == element.get("conaffinity") == "0"
    # Only group 0 has mass.
    massless = element.get("group", "0") != "0"
    return intangible and massless and not (name.startswith(kept) and "_reg_" in name)
