"""From a lease to a report, in RoboCasa."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any

from evis import Lease, Report
from evis.models.rollouts import Provenance, Timings
from evis_workers.errors import SetupError, unrelated_errors
from evis_workers.robocasa import simulator
from evis_workers.robocasa.episode import Episode, Watcher
from evis_workers.robocasa.features import measure
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.setup import Attributes, Setup, Stage
from evis_workers.robocasa.skills.catalog import Catalog
from evis_workers.robocasa.skills.skill import Skill, SkillFactory

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene


@dataclass(eq=False)
class RoboCasaRunner:
    """Runs leases, keeping the last context's scene for the next one.

    What the policy does wrong is a failed rollout. Anything else that goes wrong is raised.

    Args:
        skills: Gives each stage's skill. By default, the one that the task names.
        cameras: Whether skills may render.
        on_step: Called with the scene once the robot is placed, and after each step.
        stock: Whether to run RoboCasa's own reset-and-step loop, the yardstick for ours.
        skill_settings: Gives what else was chosen here that changes what the skills do.
    """

    skills: SkillFactory = field(default_factory=Catalog)
    cameras: bool = False
    on_step: Watcher | None = None
    stock: bool = False
    skill_settings: Callable[[], dict[str, str]] = dict
    _scene: "BaseScene | None" = field(default=None, init=False)
    _is_measured: bool = field(default=False, init=False)

    def __call__(self, lease: Lease) -> Report:
        started = perf_counter()
        with unrelated_errors():
            pose = Pose.of(lease.configuration)
            stages = self.stages(lease.setup, lease.stages)
            policy = identity(skill for _, skill in stages)
            if isinstance(self.skills, Catalog) and policy != lease.policy:
                raise SetupError(
                    f"The policy of {lease.task} is {lease.policy!r}, but its skills here are "
                    f"{policy!r}. Other skills make another task: define one with that policy."
                )
            scene = self.scene(lease.setup, lease.attributes)
            # In the stock loop, each of the placements that this takes would be a whole reset.
            features = {} if self.stock or self._is_measured else measure(scene)
            horizons = [stage.horizon or scene.kitchen.horizon() for stage, _ in stages]
        built = perf_counter() - started
        episode = Episode(scene, lease.seed, self.on_step).run(pose, stages)
        self._is_measured = True
        settings = {"horizon": "+".join(map(str, horizons)), "physics": scene.physics}
        return Report(
            outcome=episode.outcome,
            stages_completed=episode.stages_completed,
            message=episode.ending or None,
            features=features,
            achieved={name: getattr(scene.pose, name) for name in lease.configuration},
            timings=Timings(
                total=perf_counter() - started,
                reset=built + episode.reset_seconds,
                policy=episode.policy_seconds,
                physics=episode.physics_seconds,
            ),
            provenance=Provenance(
                policy=policy,
                simulator=simulator.version(),
                scene=scene.fingerprint,
                assets=scene.assets,
                settings=_as_text(settings | self.skill_settings()),
            ),
        )

    def stages(self, setup: Mapping[str, Any], names: list[str]) -> list[tuple[Stage, Skill]]:
        """Each stage of a task with its skill. Needs no simulator."""
        stages = Setup.parse(setup, "the task's setup").ordered(names)
        return [(stage, self.skills(stage)) for stage in stages]

    def scene(self, setup: Mapping[str, Any], attributes: Mapping[str, Any]) -> "BaseScene":
        """The scene for a task and a context, built unless it was the last one used."""
        wanted = (
            Setup.parse(setup, "the task's setup"),
            Attributes.parse(attributes, "the context's attributes"),
        )
        held = self._scene
        if held is None or (held.kitchen.setup, held.kitchen.attributes) != wanted:
            self.close()
            simulator.load(self.cameras)
            from evis_workers.robocasa.scene.scene import Scene, StockScene

            self._scene = held = (StockScene if self.stock else Scene)(*wanted, self.cameras)
        return held

    def close(self) -> None:
        """Free the scene. Two in one process would share a GL context."""
        if self._scene is not None:
            self._scene.close()
            self._scene, self._is_measured = None, False


def identity(skills: Iterable[Skill]) -> str:
    """The policy that these skills make up."""
    return " + ".join(dict.fromkeys(skill.identity for skill in skills))


def _as_text(settings: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in sorted(settings.items()))
