"""The skills that a task's setup may name: shipped ones, and files in allowed folders."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from evis_skills import Chain, SkillError, load_chain
from evis_workers.data import SHIPPED
from evis_workers.errors import SetupError
from evis_workers.robocasa.frame import Array
from evis_workers.robocasa.setup import Stage
from evis_workers.robocasa.skills.drawer import OpenDrawer
from evis_workers.robocasa.skills.motion import Motion
from evis_workers.robocasa.skills.senses import COMMAND_SIZE
from evis_workers.robocasa.skills.skill import Skill
from evis_workers.robocasa.skills.transfer import StowUtensils, TakeCup

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

MOTIONS: dict[str, type[Motion]] = {kind.name: kind for kind in (OpenDrawer, TakeCup, StowUtensils)}
SUFFIX = ".chain"
# Raise it when an expert's behaviour changes: rollouts of the old one are then another policy's.
SCRIPT_VERSION = 1


class ScriptedSkill:
    """A motion's scripted expert."""

    def __init__(self, motion: type[Motion]) -> None:
        self.kind = motion
        self.identity = f"scripted:{motion.name}@{SCRIPT_VERSION}"

    def begin(self, scene: "BaseScene", stage: Stage, instruction: str, seed: int) -> None:
        self._motion = self.kind(scene)
        self._expert = self._motion.expert()

    def act(self) -> Array | None:
        command, subtask = self._expert(self._motion.sense())
        return None if subtask == len(self.kind.subtasks) else self._motion.action(command)


class LearnedSkill:
    """A TASC chain, with the senses of the motion that it was taught."""

    def __init__(self, path: Path) -> None:
        try:
            self.chain = load_chain(path)
        except SkillError as error:
            raise SetupError(str(error)) from error
        self.kind = _motion_of(self.chain, path)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
        self.identity = f"learned:{self.kind.name}@{digest}"

    def begin(self, scene: "BaseScene", stage: Stage, instruction: str, seed: int) -> None:
        self._motion = self.kind(scene)
        self._run = self.chain.start()

    def act(self) -> Array | None:
        command = self._run.act(self._motion.sense())
        return None if self._run.done else self._motion.action(command)


class Catalog:
    """Finds a stage's skill. A name is looked up in a listing, never used as a path."""

    def __init__(self, folders: Iterable[Path | str] = ()) -> None:
        self.folders = [Path(folder) for folder in folders]
        self._loaded: dict[str, Skill] = {}

    def __call__(self, stage: Stage) -> Skill:
        if stage.skill is None:
            raise SetupError(
                "A stage names no skill. Name one in the task's setup, "
                "or start the worker with a policy."
            )
        if stage.skill not in self._loaded:
            self._loaded[stage.skill] = self._load(stage.skill)
        return self._loaded[stage.skill]

    def _load(self, name: str) -> Skill:
        scripts = {f"scripted:{each}": motion for each, motion in MOTIONS.items()}
        if name in scripts:
            return ScriptedSkill(scripts[name])
        files = {f"learned:{path.stem}": path for path in SHIPPED.glob(f"*/*{SUFFIX}")}
        for folder in reversed(self.folders):
            files |= {f"file:{path.name}": path for path in folder.glob(f"*{SUFFIX}")}
        if name not in files:
            raise SetupError(
                f"No skill is called {name!r}. This worker has {', '.join(scripts | files)}. "
                f"Your own must be file:NAME{SUFFIX}, in a folder that the worker is allowed."
            )
        return LearnedSkill(files[name])


def _motion_of(chain: Chain, path: Path) -> type[Motion]:
    for motion in MOTIONS.values():
        if list(chain.layout.items()) == list(motion.layout.items()) and (
            chain.action_size == COMMAND_SIZE
        ):
            return motion
    raise SetupError(
        f"{path.name} reads {', '.join(chain.layout)} and gives {chain.action_size} numbers, "
        f"which fits none of the RoboCasa skills ({', '.join(MOTIONS)})."
    )
