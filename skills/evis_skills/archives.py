"""A skill's file: a zip of a JSON header and raw weights, with nothing in it that can run."""

import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from evis_skills.errors import SkillError
from evis_skills.files import replacing

MAX_HEADER_BYTES = 2**20
MAX_WEIGHT_BYTES = 2**28

Skill = TypeVar("Skill")
Builder = Callable[[dict[str, Any], bytes], Skill]


class Format(NamedTuple):
    """A builder makes the skill from the header and the weights, or raises ValueError."""

    name: str
    version: int
    header: str
    weights: str
    error: type[SkillError]

    def save(self, path: Path, fields: dict[str, Any], weights: bytes, build: Builder[Any]) -> None:
        """The same contents always give the same bytes."""
        header = {"format": self.name, "version": self.version} | fields
        with replacing(path) as draft:
            with zipfile.ZipFile(draft, "w") as archive:
                archive.writestr(zipfile.ZipInfo(self.header), json.dumps(header, indent=1))
                archive.writestr(zipfile.ZipInfo(self.weights), weights)
            # A file that would not open again must not replace one that does.
            self.load(draft, build, f"cannot save {path}")

    def load(self, path: Path, build: Builder[Skill], failure: str) -> Skill:
        try:
            require(path.is_file(), "there is no such file")
            most = MAX_WEIGHT_BYTES + 2 * MAX_HEADER_BYTES
            require(path.stat().st_size <= most, "it is too large")
            with zipfile.ZipFile(path) as archive:
                header = json.loads(_member(archive, self.header, MAX_HEADER_BYTES))
                is_ours = type(header) is dict and header.get("format") == self.name
                require(is_ours, "it is another format")
                require(
                    header.get("version") == self.version,
                    f"it has version {header.get('version')!r} and this release reads version "
                    f"{self.version}; upgrade EVIS",
                )
                require(type(header.get("metadata")) is dict, "metadata must be an object")
                return build(header, _member(archive, self.weights, MAX_WEIGHT_BYTES))
        except (
            OSError,
            EOFError,
            ValueError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise self.error(f"{failure}: {error}") from error


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    require(name in archive.namelist(), f"it has no {name}")
    info = archive.getinfo(name)
    require(info.file_size <= limit, f"{name} has {info.file_size} bytes; the limit is {limit}")
    # zipfile bounds what it unpacks at a time for these two methods only.
    require(
        info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
        f"{name} must be stored or deflated",
    )
    with archive.open(info) as member:
        return member.read(info.file_size)
