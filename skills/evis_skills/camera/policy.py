"""A trained camera policy, and its file: a zip of `policy.json` and `weights.f16`."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evis_skills.archives import Format, require
from evis_skills.camera import network
from evis_skills.camera.inputs import bag_of_words
from evis_skills.errors import SkillError

# Control steps for which a command is held. It is the chunk of openpi's own loop.
HOLD = 5
_FORMAT = Format("evis-camera-policy", 1, "policy.json", "weights.f16", SkillError)


@dataclass(frozen=True, eq=False)
class CameraPolicy:
    """It has no memory, so one can serve any number of robots."""

    weights: Mapping[str, NDArray[np.float32]]
    vocabulary: tuple[str, ...]
    metadata: Mapping[str, Any]

    def act(self, pictures: Any, state: Any, instruction: str) -> NDArray[np.float32]:
        """The hand's move and turn in the base's axes, then 1 to grip or 0."""
        words = bag_of_words(instruction, self.vocabulary)
        images = pictures[:, None].astype(np.float32)
        [outputs] = network.forward(self.weights, images, state[None], words[None])
        return np.append(outputs[network.MOTION].clip(-1, 1), outputs[network.GRIP] > 0)

    @cached_property
    def identity(self) -> str:
        """Its name as a task's policy. Retraining changes it."""
        digest = hashlib.sha256(json.dumps(self.vocabulary).encode() + self._packed())
        return f"evis-camera@{digest.hexdigest()[:8]}"

    def save(self, path: Path) -> None:
        header = {"vocabulary": self.vocabulary, "metadata": dict(self.metadata)}
        _FORMAT.save(path, header, self._packed(), _build)

    @staticmethod
    def load(path: Path) -> "CameraPolicy":
        return _FORMAT.load(path, _build, f"cannot load {path} as a camera policy")

    def _packed(self) -> bytes:
        names = network.shapes(len(self.vocabulary))
        return b"".join(self.weights[name].astype("<f2").tobytes() for name in names)


def _build(header: dict[str, Any], raw: bytes) -> CameraPolicy:
    words = header.get("vocabulary")
    if not (type(words) is list and all(type(word) is str for word in words)):
        raise ValueError("vocabulary must list words")
    shapes = network.shapes(len(words))
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    require(len(raw) == 2 * ends[-1], f"the weights have {len(raw)} bytes, not {2 * ends[-1]}")
    values = np.frombuffer(raw, "<f2").astype(np.float32)
    require(bool(np.isfinite(values).all()), "some weights are not finite")
    parts = zip(shapes.items(), np.split(values, ends[:-1]), strict=True)
    weights = {name: part.reshape(shape) for (name, shape), part in parts}
    return CameraPolicy(weights, tuple(words), header["metadata"])
