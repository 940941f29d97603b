"""A second asset folder, in our cache, that RoboCasa reads in place of its own."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import robocasa
import yaml
from platformdirs import user_cache_path
from robocasa.models.fixtures import Fixture
from robocasa.models.objects.kitchen_objects import OBJ_CATEGORIES
from robocasa.models.scenes.scene_builder import FIXTURES

from evis_workers.robocasa.assets import package_assets
from evis_workers.robocasa.standins.finishes import FINISHES, registries, texture, texture_path
from evis_workers.robocasa.standins.layouts import APPLIANCES, BLOCK, block_xml, stand_in_layout
from evis_workers.robocasa.standins.objects import object_xml

PRIMITIVE_MODELS = (
    "arenas/*.xml",
    "fixtures/cabinets/*.xml",
    "fixtures/cabinets/cabinet_panels/*.xml",
    "fixtures/counters/*/model.xml",
    "fixtures/handles/*.xml",
)
# Textures that RoboCasa's code names as defaults.
DEFAULT_TEXTURES = (
    "textures/bricks/red_bricks.png",
    "textures/bricks/white_bricks.png",
    "textures/flat/light_gray.png",
    "textures/metals/bright_metal.png",
    "textures/wood/dark_wood_parquet.png",
)


class Block(Fixture):  # type: ignore[misc]
    """An appliance with its outline and no moving parts."""

    def __init__(self, **config: Any) -> None:
        wanted = ("xml", "name", "pos", "size", "rng")
        super().__init__(duplicate_collision_geoms=False, **{k: config.get(k) for k in wanted})

    def get_state(self) -> None:
        return None

    def update_state(self, env: Any) -> None:
        return None


@contextmanager
def stand_ins_active() -> Iterator[None]:
    """Point RoboCasa at the stand-ins, and back at its own folder afterwards."""
    folder = stand_in_folder()
    with ExitStack() as stack:
        stack.enter_context(patch.object(robocasa.models, "assets_root", str(folder)))
        stack.enter_context(patch.dict(FIXTURES, {BLOCK: Block}))
        for category, entries in OBJ_CATEGORIES.items():
            model = str(folder / "objects" / category / "model.xml")
            for entry in entries.values():
                stack.enter_context(patch.dict(vars(entry), mjcf_paths=[model], scale=1.0))
        yield


@cache
def stand_in_folder() -> Path:
    """The folder, written on first use. Its name changes with whatever it is made from."""
    source = package_assets()
    digest = hashlib.sha256()
    for path in [*sorted(Path(__file__).parent.glob("*.py")), *_sources(source)]:
        digest.update(path.read_bytes())
    folder = user_cache_path("evis") / f"stand-ins-{digest.hexdigest()[:12]}"
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "assets"
        _write_stand_ins(source, draft)
        try:
            draft.rename(folder)
        except OSError:
            # Workers that start together each write one, and the first to finish wins.
            if not folder.is_dir():
                raise
    return folder


def _sources(source: Path) -> list[Path]:
    patterns = (*PRIMITIVE_MODELS, "scenes/kitchen_layouts/*/*.yaml")
    return sorted(path for pattern in patterns for path in source.glob(pattern))


def _write_stand_ins(source: Path, target: Path) -> None:
    textures = [target / name for name in DEFAULT_TEXTURES]
    for path in _sources(source):
        copy = _made(target / path.relative_to(source))
        if path.suffix == ".yaml":
            _write_yaml(copy, stand_in_layout(_read_yaml(path)))
        else:
            shutil.copyfile(path, copy)
            names = re.findall(r'file="([^"]+\.png)"', path.read_text())
            textures += [copy.parent / name for name in names]
    styles = {int(path.stem[-3:]): path for path in source.glob("scenes/kitchen_styles/*/*.yaml")}
    for number, path in styles.items():
        name = f"style-{number}"
        # A dictionary, since layouts ask for variants of these two, such as an island's.
        style = {"cabinet": {"default": name}, "counter": {"default": name}}
        _write_yaml(target / path.relative_to(source), style | {"floor": name, "wall": name})

    registry = Path("fixtures/fixture_registry")
    _write_yaml(target / registry / f"{BLOCK}.yaml", {"default": {}})
    for kind in ("cabinet", "counter", "floor", "wall"):
        default = _read_yaml(source / registry / f"{kind}.yaml")["default"]
        if kind == "cabinet":
            default["panel_type"] = "slab"
        by_style = {f"style-{number}": registries(number)[kind] for number in sorted(styles)}
        _write_yaml(target / registry / f"{kind}.yaml", {"default": default} | by_style)
        textures += [target / name for name in re.findall(r'textures/[^"]+', json.dumps(default))]

    for path in textures:
        texture(FINISHES["dove"]).save(_made(path.resolve()))
    for name, finish in FINISHES.items():
        texture(finish).save(_made(target / texture_path(name)))
    for kind in APPLIANCES:
        _made(target / "fixtures" / "blocks" / f"{kind}.xml").write_text(block_xml(kind))
    for category, entries in OBJ_CATEGORIES.items():
        types = {kind for entry in entries.values() for kind in entry.types}
        _made(target / "objects" / category / "model.xml").write_text(object_xml(category, types))


def _made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _read_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def _write_yaml(path: Path, content: Any) -> None:
    _made(path).write_text(yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False))
