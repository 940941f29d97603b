"""What lives in the simulator's child process: RoboCasa, its policy and its checks."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress

import numpy as np

from evis.errors import EvisError
from evis.models.tasks import Context, Task
from evis.models.workers import Lease, Report
from evis_workers.errors import unrelated_errors
from evis_workers.policies.contract import GYM_VIEWS, Needs
from evis_workers.robocasa import assets, environments, simulator
from evis_workers.robocasa.embodiment import ACTION_SIZE
from evis_workers.robocasa.rendering import working_backend
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.skills.catalog import Catalog
from evis_workers.worker.comparison import Comparison, compare
from evis_workers.worker.options import Options
from evis_workers.worker.reports import ReportWithVideo


@contextmanager
def _policy_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise EvisError(f"{error}: --policy and --video need evis[policy] installed.") from error


class Simulation:
    """A rollout function. Its `check_*` methods say what they found, or raise the remedy."""

    def __init__(self, options: Options, session: str | None = None) -> None:
        self._renders = options.renders
        # Set again only once it is known to work: a bad one breaks the import of MuJoCo.
        self._gl = os.environ.pop("MUJOCO_GL", None)
        self._skill = self._video = None
        if options.policy:
            with _policy_extra():
                from evis_workers.policies.addresses import policy_at
                from evis_workers.policies.skill import CameraSkill
            policy = policy_at(options.policy, options.chunk, options.policy_timeout, session)
            self._skill = CameraSkill(policy)
        if options.video:
            with _policy_extra():
                from evis_workers.robocasa.scene.video import VideoRecorder
            self._video = VideoRecorder()
        skill = self._skill
        self._runner = RoboCasaRunner(
            skills=(lambda _: skill) if skill else Catalog(options.skill_folders),
            cameras=skill is not None,
            on_step=self._video.watch if self._video else None,
            stock=options.stock,
            skill_settings=skill.settings if skill else dict,
        )

    def __call__(self, lease: Lease) -> Report:
        filming = self._video.recording() if self._video else nullcontext()
        with self._ready_for(lease.policy), filming:
            report = self._runner(lease)
        if self._video and self._video.mp4:
            return ReportWithVideo(**dict(report), video=self._video.mp4)
        return report

    def check_simulator(self) -> str:
        try:
            with suppress(EvisError):  # Rendering has a check of its own.
                self._load()
            return simulator.version()
        except (AssertionError, ImportError) as error:
            raise EvisError(
                f"RoboCasa is installed but does not import: {error}\nInstall evis[sim] in a "
                "new environment, or mend yours by RoboCasa's own instructions."
            ) from error

    def check_assets(self) -> str:
        if assets.installed_assets() == "real":
            return f"real, in {assets.package_assets()}"
        caveat = ", which a policy trained on the real ones cannot use" if self._skill else ""
        return (
            f"stand-ins{caveat}. For the real ones, run "
            "`python -m robocasa.scripts.download_kitchen_assets`."
        )

    def check_rendering(self) -> str:
        backend = working_backend(self._gl)
        return f"{backend.name} on {backend.device}"

    def check_kitchen(self) -> str:
        self._load()
        attributes = {"layout": 1, "assets": assets.installed_assets()}
        scene = self._runner.scene({"environment": "OpenDrawer"}, attributes)
        scene.controller.hold()
        scene.step(np.zeros(ACTION_SIZE))
        if self._skill is None:
            return "layout 1 builds and steps"
        for view in GYM_VIEWS.values():
            if not np.ptp(scene.render(view.camera)):
                raise EvisError(f"{view.camera} is blank. Try another backend in MUJOCO_GL.")
        return "layout 1 builds and steps, and its three cameras see it"

    def check_task(self, task: Task, contexts: list[Context]) -> str:
        """Build it in each of the contexts or, with none, in a usual kitchen."""
        self._load()
        for kitchens in [[each.attributes] for each in contexts] or [[]]:
            scene = next(environments.scenes(self._runner, task.setup, kitchens))
        setup = scene.kitchen.setup
        for stage in setup.ordered(task.stages):
            _ = stage.horizon or scene.kitchen.horizon()
            if stage.skill and not self._skill:
                self._runner.skills(stage).begin(scene, stage, "", 0)
        return f"{task.name}: {setup.environment} builds and steps at {scene.fixture.name}"

    def try_policy(self) -> Needs:
        from evis_workers.policies.skill import probe

        if self._skill is None:
            raise EvisError("No --policy was given.")
        return probe(self._skill.policy)

    def check_policy(self) -> str:
        needs = self.try_policy()
        return (
            f"{needs.kind}, {len(needs.views)} cameras at steps {list(needs.frame_offsets)}, "
            f"chunks of {needs.chunk or 'any length'}"
        )

    def compare(self, task: Task, context: Context, seed: int) -> Comparison:
        with self._ready_for(task.policy):
            return compare(self._runner, task, context.attributes, seed)

    @contextmanager
    def _ready_for(self, policy: str) -> Iterator[None]:
        self._load()
        if self._skill is None:
            yield
            return
        self._skill.identity = policy
        with closing(self._skill.policy):
            yield

    @unrelated_errors()
    def _load(self) -> None:
        if self._renders and simulator.available():
            os.environ["MUJOCO_GL"] = working_backend(self._gl).name
        simulator.load(self._renders)
