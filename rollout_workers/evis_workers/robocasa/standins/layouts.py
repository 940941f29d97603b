"""RoboCasa's layouts with a block in the place of each appliance, and no accessories."""

from typing import Any

from evis_workers.robocasa.standins.boxes import box_xml

BLOCK = "block"
STEEL = (0.6, 0.62, 0.65)

_FRIDGE = (0.85, 0.8, 1.78)
# Width, depth and height in metres. A layout scales a block as it would the appliance.
APPLIANCES = {
    "dishwasher": (0.6, 0.6, 0.89),
    "fridge_bottom_freezer": _FRIDGE,
    "fridge_french_door": _FRIDGE,
    "fridge_side_by_side": _FRIDGE,
    "hood": (0.76, 0.5, 0.6),
    "microwave": (0.76, 0.4, 0.42),
    "oven": (0.75, 0.6, 0.7),
    "sink": (0.7, 0.48, 0.02),
    "stove": (0.76, 0.66, 0.915),
    "stove_wide": (0.92, 0.66, 0.915),
    "stovetop": (0.76, 0.5, 0.02),
}
# Built from primitives that come with the package.
PRIMITIVE = {
    "box",
    "counter",
    "drawer",
    "floor",
    "hinge_cabinet",
    "housing_cabinet",
    "open_cabinet",
    "panel_cabinet",
    "single_cabinet",
    "stack",
    "wall",
}

Layout = dict[str, dict[str, Any]]


def stand_in_layout(layout: Layout) -> Layout:
    return {
        group: {
            key: value if key.startswith("group_") else _stand_in_row(value)
            for key, value in entries.items()
        }
        for group, entries in layout.items()
    }


def _stand_in_row(fixtures: list[dict[str, Any]]) -> list[dict[str, Any]]:
    row = []
    for fixture in fixtures:
        kind = fixture["type"]
        if kind in PRIMITIVE:
            row.append(fixture)
        elif kind in APPLIANCES and "placement" not in fixture:
            row.append({**fixture, "type": BLOCK, "xml": f"fixtures/blocks/{kind}.xml"})
    return row


def block_xml(kind: str) -> str:
    return box_xml(kind, APPLIANCES[kind], STEEL, "reg_main")
