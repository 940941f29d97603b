"""What an operator decides about a worker. Nothing here ever comes from a task or a context."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evis.errors import EvisError
from evis_workers.policies.contract import POLICY_SECONDS

DEADLINE_SECONDS = 900.0


@dataclass(frozen=True)
class Options:
    """The options of `evis worker`, under the same names. With none, it runs RoboCasa."""

    tasks: tuple[str, ...] = ()
    contexts: tuple[str, ...] = ()
    name: str | None = None
    policy_name: str | None = None
    lease_seconds: float | None = None
    max_rollouts: int | None = None

    function: str | None = None
    manual: bool = False
    replay: bool = False

    policy: str | Callable[[dict[str, Any]], Any] | None = None
    chunk: int | None = None
    policy_timeout: float = POLICY_SECONDS
    skill_folders: tuple[Path, ...] = ()
    video: bool = False
    stock: bool = False

    deadline: float | None = None
    recycle: int | None = None
    in_fleet: bool = False
    """Set by -n and --ray, under which each worker's function has a process of its own."""

    def __post_init__(self) -> None:
        runners = {"FUNCTION": self.function, "--manual": self.manual, "--replay": self.replay}
        for_robocasa = {
            "--policy": self.policy,
            "--skills": self.skill_folders,
            "--video": self.video,
            "--stock": self.stock,
        }
        chosen = [flag for flag, value in (runners | for_robocasa).items() if value]
        if len(chosen) > 1 and not self.simulates:
            raise EvisError(f"{chosen[0]} and {chosen[1]} do not go together: give one of them.")
        if self.chunk and not self.policy:
            raise EvisError("--chunk needs --policy.")
        if (self.manual or self.replay) and (self.deadline or self.recycle):
            raise EvisError(f"{chosen[0]} has no deadline and no process to recycle.")
        if (self.function or self.manual) and not self.tasks:
            raise EvisError("Say which tasks this robot can run, with --task NAME.")

    @property
    def simulates(self) -> bool:
        return not (self.function or self.manual or self.replay)

    @property
    def renders(self) -> bool:
        return bool(self.policy or self.video)
