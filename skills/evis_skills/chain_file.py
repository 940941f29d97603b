"""The chain file: a zip of `chain.json` and `weights.f32`, with nothing in it that can run.

`weights.f32` is little-endian float32: the action's low and high bounds, then for each sub-task
and each layer the weights (inputs by outputs, row by row) and the bias.
"""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from evis_skills.archives import Format, require
from evis_skills.chain import MAX_SUBTASKS, Chain, SubPolicy
from evis_skills.errors import BadChain
from evis_skills.identity import Array

_FORMAT = Format("evis-chain", 1, "chain.json", "weights.f32", BadChain)
MAX_LAYERS = 16


def save_chain(chain: Chain, path: str | Path) -> None:
    """Write a chain. The same chain always gives the same bytes."""
    header = {
        "subtasks": list(chain.subtasks),
        "layout": [[name, int(width)] for name, width in chain.layout.items()],
        "hidden": [len(bias) for _, bias in chain.policies[0].layers[:-1]],
        "action_size": chain.action_size,
        "threshold": float(chain.threshold),
        "metadata": dict(chain.metadata),
    }
    arrays = [chain.action_low, chain.action_high]
    arrays += [array for policy in chain.policies for layer in policy.layers for array in layer]
    weights = np.concatenate([array.ravel() for array in arrays]).astype("<f4")
    _FORMAT.save(Path(path), header, weights.tobytes(), _build)


def load_chain(path: str | Path) -> Chain:
    """Read a chain, checking its version, sizes and values."""
    return _FORMAT.load(Path(path), _build, f"cannot load {path} as a chain")


def _is_size(value: Any) -> bool:
    return type(value) is int and value > 0


def _is_part(value: Any) -> bool:
    return type(value) is list and len(value) == 2 and type(value[0]) is str and _is_size(value[1])


def _check(header: Any) -> None:
    for key, is_item, most, items in (
        ("subtasks", lambda name: type(name) is str, MAX_SUBTASKS, "names"),
        ("layout", _is_part, 4096, "[name, width] pairs"),
        ("hidden", _is_size, MAX_LAYERS, "widths"),
    ):
        value = header.get(key)
        require(
            type(value) is list and 1 <= len(value) <= most and all(map(is_item, value)),
            f"{key} must list 1 to {most} {items}",
        )
    require(_is_size(header.get("action_size")), "action_size must be a positive integer")
    threshold = header.get("threshold")
    require(type(threshold) in (int, float) and abs(threshold) < 1, "threshold must be in (-1, 1)")


def _build(header: dict[str, Any], raw: bytes) -> Chain:
    _check(header)
    layout, actions = dict(header["layout"]), header["action_size"]
    widths = list(pairwise([sum(layout.values()), *header["hidden"], actions + 1]))
    count = 2 * actions + len(header["subtasks"]) * sum((i + 1) * o for i, o in widths)
    require(len(raw) == 4 * count, f"the weights have {len(raw)} bytes, not {4 * count}")
    rest = np.frombuffer(raw, "<f4")
    require(bool(np.isfinite(rest).all()), "some weights are not finite")

    def take(*shape: int) -> Array:
        nonlocal rest
        taken, rest = np.split(rest, [math.prod(shape)])
        return taken.reshape(shape).astype(np.float32)

    low, high = take(actions), take(actions)
    require(bool((low <= high).all()), "an action's low bound is above its high bound")
    policies = tuple(
        SubPolicy(name, tuple((take(i, o), take(o)) for i, o in widths))
        for name in header["subtasks"]
    )
    return Chain(policies, layout, low, high, header["threshold"], header["metadata"])
