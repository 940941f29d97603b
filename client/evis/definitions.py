"""Read a task from a YAML or TOML file."""

import re
import tomllib
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from evis import limits
from evis.errors import EvisError, describe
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
    file = Path(file)
    try:
        if file.stat().st_size > limits.BODY_BYTES:
            raise ValueError(f"larger than {limits.BODY_BYTES} bytes")
        text = file.read_text(encoding="utf-8-sig")
        fields = tomllib.loads(text) if file.suffix.lower() == ".toml" else yaml.load(text, _Loader)
        if not isinstance(fields, dict):
            raise ValueError("expected the keys policy, stages and space")
        name = fields.pop("name", file.stem)
        return Task(name=name, **dict(TaskSpec.model_validate(fields)))
    except ValidationError as error:
        raise EvisError(f"{file}: {describe(error.errors())}") from error
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise EvisError(f"{file}: {error}") from error
