"""What the policy reads, from what RoboCasa gives a VLA."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial.transform import Rotation

from evis_skills.camera.network import PIXELS


def pictures(left: Any, right: Any, wrist: Any) -> NDArray[np.uint8]:
    """RGB images of any size, as (3, 64, 64, 3)."""
    images = map(Image.fromarray, (left, right, wrist))
    return np.array([image.resize((PIXELS, PIXELS), Image.Resampling.BOX) for image in images])


def arm_state(position: Any, quaternion: Any, fingers: Any) -> NDArray[np.float32]:
    """The hand relative to the base, and its opening, each scaled to about -1 to 1."""
    axes = Rotation.from_quat(quaternion).as_matrix()[:, 1:].ravel()
    gap = 40 * (fingers[0] - fingers[1]) - 1.6
    return np.array([*5 * (position - np.array([0.3, 0, 0.3])), *axes, gap], np.float32)


def words_of(instruction: str) -> set[str]:
    return set(re.findall(r"[a-z]+", instruction.lower()))


def bag_of_words(instruction: str, vocabulary: Sequence[str]) -> NDArray[np.float32]:
    said = words_of(instruction)
    return np.array([word in said for word in vocabulary], np.float32)
