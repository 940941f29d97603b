"""Read a task, or a ROS occupancy map, from its file."""

import base64
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import ValidationError

from evis import limits
from evis.errors import EvisError, describe
from evis.models.sites import OccupancyMap
from evis.models.tasks import Task, TaskSpec


class _Loader(yaml.SafeLoader):
    """YAML in which 1e-3 is a number, a key cannot repeat, and no alias can blow a file up."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError(f"line {self.line + 1} has an alias: write the value out")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError(f"a key appears twice from line {node.start_mark.line + 1} on")
        return mapping


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"),
    "-+.0123456789",
)


def read_task(file: Path | str) -> Task:
    """The task in a file. Its name is the file's `name`, or else the file's own name."""
    with _fields_of(Path(file), "policy, stages and space") as fields:
        name = fields.pop("name", Path(file).stem)
        return Task(name=name, **dict(TaskSpec.model_validate(fields)))


def read_map(file: Path | str, unknown: Literal["blocked", "free"] = "blocked") -> OccupancyMap:
    """The map that a map_server YAML file describes, with its image."""
    file = Path(file).expanduser()
    with _fields_of(file, "image, resolution, origin, occupied_thresh and free_thresh") as fields:
        if not (name := fields.get("image")):
            raise ValueError("it names no image")
        # Base64 takes four bytes for three.
        image = _read(file.parent / str(name), limits.SITE_BYTES * 3 // 4 - limits.MEBIBYTE)
        # Like map_server, this passes over keys that other tools have added.
        known = {key: fields[key] for key in OccupancyMap.model_fields if key in fields}
        encoded = base64.b64encode(image).decode()
        return OccupancyMap.model_validate(known | {"image": encoded, "unknown": unknown})


def _read(file: Path, most_bytes: int) -> bytes:
    if file.stat().st_size > most_bytes:
        raise ValueError(f"{file.name} is larger than {most_bytes // limits.MEBIBYTE} MiB")
    return file.read_bytes()


@contextmanager
def _fields_of(file: Path, expected: str) -> Iterator[dict[str, Any]]:
    """A YAML or TOML file's keys. Whatever is found wrong with them is said to be in that file."""
    try:
        text = _read(file, limits.BODY_BYTES).decode("utf-8-sig")
        fields = tomllib.loads(text) if file.suffix.lower() == ".toml" else yaml.load(text, _Loader)
        if not isinstance(fields, dict):
            raise ValueError(f"expected the keys {expected}")
        yield fields
    except ValidationError as error:
        raise EvisError(f"{file}: {describe(error.errors())}") from error
    except UnicodeDecodeError as error:
        raise EvisError(f"{file} is not UTF-8 text with the keys {expected}.") from error
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise EvisError(f"{file}: {error}") from error
