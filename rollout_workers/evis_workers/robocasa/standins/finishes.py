"""Colours and simple textures for each of RoboCasa's styles. They do not copy the real styles."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SIZE = 64


class Finish(NamedTuple):
    colour: tuple[int, int, int]
    pattern: Literal["plain", "grain", "stone", "planks", "tiles"] = "plain"


FINISHES = {
    "white": Finish((240, 239, 234)),
    "cream": Finish((232, 221, 196)),
    "sage": Finish((158, 175, 150)),
    "dove": Finish((186, 189, 192)),
    "sky": Finish((176, 196, 212)),
    "navy": Finish((58, 76, 110)),
    "charcoal": Finish((72, 74, 78)),
    "oak": Finish((204, 168, 120), "grain"),
    "walnut": Finish((112, 78, 54), "grain"),
    "marble": Finish((228, 227, 224), "stone"),
    "granite": Finish((84, 84, 88), "stone"),
    "sandstone": Finish((200, 184, 160), "stone"),
    "boards": Finish((176, 134, 90), "planks"),
    "dark-boards": Finish((110, 84, 64), "planks"),
    "slate": Finish((128, 132, 136), "tiles"),
    "terracotta": Finish((184, 116, 86), "tiles"),
    "white-tiles": Finish((232, 232, 226), "tiles"),
    "steel": Finish((205, 208, 212)),
    "brass": Finish((214, 178, 98)),
    "black": Finish((36, 36, 38)),
    "bronze": Finish((84, 62, 42)),
}
_DARK_DOORS = ("navy", "charcoal", "walnut")
_DOORS = ("oak", "white", "sage", "cream", "dove", "sky", *_DARK_DOORS)
_TOPS = ("marble", "granite", "sandstone", "oak", "white", "walnut", "dove")
_FLOORS = ("slate", "boards", "terracotta", "dark-boards", "white-tiles")
_WALLS = ("white-tiles", "cream", "white", "sky")


def texture_path(finish: str) -> str:
    return f"textures/finishes/{finish}.png"


def registries(style: int) -> dict[str, dict[str, object]]:
    """What a style changes in each kind of fixture. No two styles have the same finishes."""

    def pick(finishes: tuple[str, ...]) -> str:
        return texture_path(finishes[(style - 1) % len(finishes)])

    door = pick(_DOORS)
    is_dark = door in map(texture_path, _DARK_DOORS)
    handle = pick(("steel", "brass") if is_dark else ("black", "bronze"))
    return {
        "cabinet": {"texture": door, "handle_config": {"texture": handle}},
        "counter": {"top_texture": pick(_TOPS), "base_texture": door},
        "floor": {"texture": pick(_FLOORS)},
        "wall": {"texture": pick(_WALLS)},
    }


def texture(finish: Finish) -> Image.Image:
    # This generator's numbers are the same in every version of numpy.
    rng = np.random.RandomState(sum(finish.colour))

    def noise(across: int, down: int) -> NDArray[np.float32]:
        spots = Image.fromarray(rng.uniform(-1, 1, (down, across)).astype(np.float32))
        return np.asarray(spots.resize((_SIZE, _SIZE), Image.Resampling.BILINEAR))

    shade = np.ones((_SIZE, _SIZE))
    if finish.pattern in ("grain", "planks"):
        shade += 0.07 * noise(32, 2)
    if finish.pattern in ("stone", "tiles"):
        shade += 0.035 * noise(8, 8) + 0.025 * noise(32, 32)
    if finish.pattern in ("planks", "tiles"):
        shade[:, :: 8 if finish.pattern == "planks" else 32] *= 0.82
    if finish.pattern == "tiles":
        shade[::32] *= 0.82
    return Image.fromarray((shade[..., None] * finish.colour).clip(0, 255).astype(np.uint8))
