"""Demonstrations as robomimic lays them out in HDF5. Needs the `train` extra.

    data/demo_0/actions        (steps, action size)
    data/demo_0/obs/NAME       (steps, width), one for each part of the state
    data/demo_0/transitions    a dataset or an attribute, unless the points come separately

The attribute `evis` of `data` is JSON: what `write_demonstrations` knows beyond that.
"""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from evis_skills.demonstrations import Dataset, Demonstration
from evis_skills.errors import BadDemonstrations
from evis_skills.files import replacing
from evis_skills.identity import Array, Identity
from evis_skills.transitions import inner_points

VERSION = 1
MAX_VALUES = 2**27
MAX_DEMONSTRATIONS = 100_000


def write_demonstrations(dataset: Dataset, path: str | Path) -> None:
    """Write demonstrations, with their transition points and identity functions."""
    if type(dataset.identity) is not Identity:
        raise BadDemonstrations("a subclass of Identity is code, and cannot be stored in a file")
    cuts = np.cumsum(list(dataset.layout.values()))[:-1]
    with replacing(Path(path)) as draft, h5py.File(draft, "w") as file:
        data = file.create_group("data")
        data.attrs["total"] = sum(len(demo.actions) for demo in dataset.demonstrations)
        data.attrs["evis"] = json.dumps(
            {
                "version": VERSION,
                "environment": dataset.environment,
                "subtasks": dataset.subtasks,
                "observations": list(dataset.layout),
                "velocities": [int(column) for column in dataset.identity.velocities],
                "held_actions": [int(column) for column in dataset.identity.held_actions],
            }
        )
        for index, demo in enumerate(dataset.demonstrations):
            group = data.create_group(f"demo_{index}")
            group.attrs["num_samples"] = len(demo.actions)
            group["transitions"] = np.array(demo.transitions, np.int64)
            group["actions"] = demo.actions
            for name, part in zip(dataset.layout, np.hsplit(demo.states, cuts), strict=True):
                group[f"obs/{name}"] = part


def read_demonstrations(
    path: str | Path,
    *,
    observations: Sequence[str] = (),
    transitions: Mapping[str, Any] | None = None,
) -> Dataset:
    """Read demonstrations. Nothing outside the file is opened, whatever it links to.

    Args:
        observations: The keys under `obs` that make the state, in order. By default, every key
            that is not an image.
        transitions: Points for each demonstration's name, in place of the file's own.
    """
    try:
        if not Path(path).is_file():
            raise BadDemonstrations("there is no such file")
        with h5py.File(path, "r") as file:
            return _Reader(file).dataset(observations, transitions)
    except BadDemonstrations as error:
        raise BadDemonstrations(f"{path}: {error}") from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise BadDemonstrations(f"{path} is not a readable HDF5 file: {error}") from error


def _open(group: Any, path: str, kind: type = object) -> Any:
    """Follow only hard links, since a soft link can lead on to another file."""
    node = group
    for name in path.split("/"):
        link = node.get(name, getlink=True) if isinstance(node, h5py.Group) else None
        if link is None:
            found = ", ".join(list(node)[:20]) if isinstance(node, h5py.Group) else "no members"
            raise BadDemonstrations(f"{node.name} has no {name!r}; it has {found or 'nothing'}")
        if not isinstance(link, h5py.HardLink):
            raise BadDemonstrations(f"{name!r} in {node.name} is a link; store the data itself")
        node = node[name]
    if not isinstance(node, kind):
        raise BadDemonstrations(f"{node.name} is not a {kind.__name__.lower()}")
    if isinstance(node, h5py.Dataset) and (node.is_virtual or node.external):
        raise BadDemonstrations(f"{node.name} lies in another file; store the data itself")
    return node


def _notes(data: Any) -> dict[str, Any]:
    """The `evis` attribute, with defaults for a file that EVIS did not write."""
    notes = json.loads(data.attrs.get("evis", "{}"))
    if not isinstance(notes, dict) or not isinstance(notes.setdefault("environment", ""), str):
        raise BadDemonstrations("the attribute 'evis' is damaged")
    if notes.get("version", VERSION) != VERSION:
        raise BadDemonstrations(
            f"it has version {notes['version']!r} and this release reads {VERSION}; upgrade EVIS"
        )
    kinds = {"subtasks": str, "observations": str, "velocities": int, "held_actions": int}
    for key, kind in kinds.items():
        items = notes.setdefault(key, [])
        if not isinstance(items, list) or any(type(item) is not kind for item in items):
            raise BadDemonstrations(f"{key} in the attribute 'evis' must list {kind.__name__}s")
    return notes


def _columns(layout: Mapping[str, int]) -> list[tuple[str, int]]:
    return [(name, index) for name, width in layout.items() for index in range(width)]


class _Reader:
    """Reads one file, counting values so that it stops before memory runs out."""

    def __init__(self, file: Any) -> None:
        self.data = _open(file, "data", h5py.Group)
        self.values_left = MAX_VALUES

    def dataset(self, observations: Sequence[str], given: Mapping[str, Any] | None) -> Dataset:
        if not 1 <= len(self.data) <= MAX_DEMONSTRATIONS:
            raise BadDemonstrations(
                f"/data has {len(self.data)} demonstrations; expected 1 to {MAX_DEMONSTRATIONS}"
            )
        notes = _notes(self.data)
        names = sorted(self.data, key=lambda name: (len(name), name))
        if unknown := sorted(set(given or ()) - set(names)):
            raise BadDemonstrations(
                f"there are transition points for {unknown[0]!r}, but the demonstrations are "
                f"{names[0]} to {names[-1]}"
            )
        first = _open(self.data, f"{names[0]}/obs", h5py.Group)
        layout = self.layout(first, observations or notes["observations"])
        demos = [self.demonstration(name, layout, given) for name in names]

        # Stored velocity columns count through the stored state, which may not be the one chosen.
        stored = _columns(self.layout(first, notes["observations"])) if notes["velocities"] else []
        Identity(tuple(notes["velocities"])).check(len(stored), 0)
        moving = {stored[column] for column in notes["velocities"]}
        velocities = tuple(i for i, column in enumerate(_columns(layout)) if column in moving)

        counts = np.bincount([len(demo.transitions) + 1 for demo in demos])
        subtasks = notes["subtasks"] if given is None else []
        return Dataset(
            demos,
            tuple(subtasks or (f"subtask-{index + 1}" for index in range(counts.argmax()))),
            Identity(velocities, tuple(notes["held_actions"])),
            layout,
            notes["environment"],
        )

    def layout(self, obs: Any, keys: Sequence[str]) -> dict[str, int]:
        chosen = keys or [key for key in sorted(obs) if getattr(_open(obs, key), "ndim", 0) < 3]
        if not chosen:
            raise BadDemonstrations(f"{obs.name} has no observations but images")
        return {key: self.table(obs, key).shape[1] for key in chosen}

    def demonstration(
        self, name: str, layout: Mapping[str, int], given: Mapping[str, Any] | None
    ) -> Demonstration:
        group = _open(self.data, name, h5py.Group)
        actions = self.table(group, "actions")
        obs = _open(group, "obs", h5py.Group)
        parts = [self.table(obs, key) for key in layout]
        for part, (key, width) in zip(parts, layout.items(), strict=True):
            if part.shape != (len(actions), width):
                raise BadDemonstrations(
                    f"{name}: obs/{key} has shape {part.shape}, not {(len(actions), width)}"
                )
        if given is not None:
            points = given.get(name)
        elif group.id.links.exists(b"transitions"):
            points = self.numbers(group, "transitions").ravel().tolist()
        elif "transitions" in group.attrs:
            points = np.ravel(group.attrs["transitions"]).tolist()
        else:
            points = None
        if points is None:
            raise BadDemonstrations(
                f"{name} has no transition points. Give the step at which each sub-task after the "
                f"first begins, in data/{name}/transitions or in a JSON file (--transitions)"
            )
        inner = inner_points(name, points, len(actions))
        return Demonstration(np.hstack(parts), actions, inner, name)

    def table(self, group: Any, path: str) -> Array:
        """A dataset as (steps, columns)."""
        node = _open(group, path, h5py.Dataset)
        if node.ndim not in (1, 2):
            raise BadDemonstrations(f"{node.name} has shape {node.shape}, not (steps, columns)")
        values = self._read(node).astype(np.float32, copy=False)
        return values if values.ndim == 2 else values[:, None]

    def numbers(self, group: Any, path: str) -> Array:
        return self._read(_open(group, path, h5py.Dataset))

    def _read(self, node: Any) -> Array:
        if node.dtype.kind not in "biuf" or node.shape is None:
            raise BadDemonstrations(f"{node.name} holds {node.dtype}, not numbers")
        self.values_left -= math.prod(max(size, 1) for size in node.shape)
        if self.values_left < 0 or math.prod(node.chunks or ()) > MAX_VALUES:
            raise BadDemonstrations(f"{node.name} passes the limit of {MAX_VALUES} values in all")
        return np.asarray(node[()])
