"""The chain file: a zip of `chain.json` and `weights.f32`, with nothing in it that can run.

`weights.f32` is little-endian float32: the action's low and high bounds, then for each sub-task
and each layer the weights (inputs by outputs, row by row) and the bias.
"""

import json
import math
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from evis_skills.chain import MAX_SUBTASKS, Chain, SubPolicy
from evis_skills.errors import BadChain
from evis_skills.files import replacing
from evis_skills.identity import Array

FORMAT = "evis-chain"
VERSION = 1
MAX_HEADER_BYTES = 2**20
MAX_WEIGHT_BYTES = 2**28
MAX_LAYERS = 16


def save_chain(chain: Chain, path: str | Path) -> None:
    """Write a chain. The same chain always gives the same bytes."""
    header = {
        "format": FORMAT,
        "version": VERSION,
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
    with replacing(Path(path)) as draft:
        with zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(zipfile.ZipInfo("chain.json"), json.dumps(header, indent=1))
            archive.writestr(zipfile.ZipInfo("weights.f32"), weights.tobytes())
        # A file that would not open again must not replace one that does.
        _load(draft, f"cannot save {path}")


def load_chain(path: str | Path) -> Chain:
    """Read a chain, checking its version, sizes and values."""
    return _load(Path(path), f"cannot load {path} as a chain")


def _load(path: Path, failure: str) -> Chain:
    try:
        _require(path.is_file(), "there is no such file")
        _require(path.stat().st_size <= MAX_WEIGHT_BYTES + 2 * MAX_HEADER_BYTES, "it is too large")
        with zipfile.ZipFile(path) as archive:
            header = json.loads(_member(archive, "chain.json", MAX_HEADER_BYTES))
            _check(header)
            return _build(header, _member(archive, "weights.f32", MAX_WEIGHT_BYTES))
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise BadChain(f"{failure}: {error}") from error


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    _require(name in archive.namelist(), f"it has no {name}")
    info = archive.getinfo(name)
    _require(info.file_size <= limit, f"{name} has {info.file_size} bytes; the limit is {limit}")
    # zipfile bounds what it unpacks at a time for these two methods only.
    _require(
        info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
        f"{name} must be stored or deflated",
    )
    with archive.open(info) as member:
        return member.read(info.file_size)


def _is_size(value: Any) -> bool:
    return type(value) is int and value > 0


def _is_part(value: Any) -> bool:
    return type(value) is list and len(value) == 2 and type(value[0]) is str and _is_size(value[1])


def _check(header: Any) -> None:
    _require(type(header) is dict and header.get("format") == FORMAT, "it is another format")
    version = header.get("version")
    _require(
        version == VERSION,
        f"it has version {version!r} and this release reads version {VERSION}; upgrade EVIS",
    )
    for key, is_item, most, items in (
        ("subtasks", lambda name: type(name) is str, MAX_SUBTASKS, "names"),
        ("layout", _is_part, 4096, "[name, width] pairs"),
        ("hidden", _is_size, MAX_LAYERS, "widths"),
    ):
        value = header.get(key)
        _require(
            type(value) is list and 1 <= len(value) <= most and all(map(is_item, value)),
            f"{key} must list 1 to {most} {items}",
        )
    _require(_is_size(header.get("action_size")), "action_size must be a positive integer")
    threshold = header.get("threshold")
    _require(type(threshold) in (int, float) and abs(threshold) < 1, "threshold must be in (-1, 1)")
    _require(type(header.get("metadata")) is dict, "metadata must be an object")


def _build(header: dict[str, Any], raw: bytes) -> Chain:
    layout, actions = dict(header["layout"]), header["action_size"]
    widths = list(pairwise([sum(layout.values()), *header["hidden"], actions + 1]))
    count = 2 * actions + len(header["subtasks"]) * sum((i + 1) * o for i, o in widths)
    _require(len(raw) == 4 * count, f"the weights have {len(raw)} bytes, not {4 * count}")
    rest = np.frombuffer(raw, "<f4")
    _require(bool(np.isfinite(rest).all()), "some weights are not finite")

    def take(*shape: int) -> Array:
        nonlocal rest
        taken, rest = np.split(rest, [math.prod(shape)])
        return taken.reshape(shape).astype(np.float32)

    low, high = take(actions), take(actions)
    _require(bool((low <= high).all()), "an action's low bound is above its high bound")
    policies = tuple(
        SubPolicy(name, tuple((take(i, o), take(o)) for i, o in widths))
        for name in header["subtasks"]
    )
    return Chain(policies, layout, low, high, header["threshold"], header["metadata"])
