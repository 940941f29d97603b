"""RoboCasa's own environment for a context, reset to the same scene every time."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from functools import cache
from typing import IO, Any
from unittest.mock import patch

import numpy as np
import robocasa
import robosuite
import yaml
from robocasa.environments.kitchen.kitchen import REGISTERED_KITCHEN_ENVS
from robocasa.models.fixtures import Floor
from robocasa.utils.dataset_registry_utils import get_task_horizon
from robocasa.utils.object_utils import point_in_fixture
from robosuite.controllers import load_composite_controller_config

from evis_workers.errors import SetupError, unrelated_errors
from evis_workers.robocasa import simulator
from evis_workers.robocasa.assets import Assets
from evis_workers.robocasa.embodiment import CAMERAS, IMAGE_SIZE
from evis_workers.robocasa.frame import Array
from evis_workers.robocasa.scene.fingerprint import fingerprint, fixture_joints
from evis_workers.robocasa.scene.repairs import repaired
from evis_workers.robocasa.setup import Attributes, Setup
from evis_workers.robocasa.standins.cache import stand_ins_active
from evis_workers.robocasa.standins.detail import coarsen

ROBOT = "PandaOmron"


class Kitchen:
    """A RoboCasa environment with the fixture that poses are measured from."""

    def __init__(
        self, setup: Setup, attributes: Attributes, assets: Assets, *, gl: bool, images: bool
    ) -> None:
        """``gl`` makes a render context; ``images`` has every step render all three cameras."""
        self.setup, self.attributes, self.assets = setup, attributes, assets
        self._check_environment()
        # Stand-ins have one object of each kind, which cannot be split.
        split = (attributes.object_split or setup.object_split) if assets == "real" else None
        with simulator.quiet():
            self.env: Any = robosuite.make(
                env_name=setup.environment,
                robots=ROBOT,
                controller_configs=load_composite_controller_config(robot=ROBOT),
                has_offscreen_renderer=gl,
                use_camera_obs=images,
                camera_names=list(CAMERAS),
                camera_widths=IMAGE_SIZE,
                camera_heights=IMAGE_SIZE,
                layout_and_style_ids=[(attributes.layout, attributes.style)],
                obj_instance_split=split,
            )
        if gl and assets == "stand-in":
            self._coarsen_each_model()
        if not self.env.layout_and_style_ids:
            raise SetupError(
                f"RoboCasa excludes layout {attributes.layout} with style {attributes.style} "
                f"from {setup.environment}."
            )
        self.reset()

    @unrelated_errors()
    def reset(self) -> None:
        """RoboCasa's reset, which builds the model anew."""
        self.env.rng = np.random.default_rng(self.attributes.seed)
        if self.attributes.fixture is not None:
            if self.setup.fixture is None:
                raise SetupError("A context can name its fixture only if the setup has `fixture`.")
            self.env.set_ep_meta({"fixture_refs": {self.setup.fixture: self.attributes.fixture}})
        assets = nullcontext() if self.assets == "real" else stand_ins_active()
        joints: dict[str, float] = {}
        set_doors = self.env._setup_scene

        def set_and_note_doors() -> None:
            set_doors()
            joints.update(fixture_joints(self.env))

        noted = patch.object(self.env, "_setup_scene", set_and_note_doors)
        try:
            with simulator.quiet(), assets, repaired(self.env), noted:
                self.env.reset()
        except (AttributeError, AssertionError, RuntimeError, TypeError, ValueError) as error:
            if not getattr(self.env, "fixtures", None):
                raise
            raise SetupError(self._why_not_built(error)) from error
        # RoboCasa may draw anew each time that it is asked for the fixture it spawns at.
        spawn = self.env.init_robot_base_ref
        self._spawn = None if spawn is None else self.env.get_fixture(spawn)
        self.fingerprint = fingerprint(self.env, self.assets, self.fixture().name, joints)

    def fixture(self, role: str | None = None) -> Any:
        """The fixture that the environment uses as ``role``; by default the reference."""
        role = role or self.setup.fixture
        roles = self.env.fixture_refs
        if role is None and self._spawn is not None:
            return self._spawn
        if role not in roles:
            raise SetupError(
                f"{self.setup.environment} has no fixture {role!r}; it has {', '.join(roles)}."
            )
        return roles[role][0] if isinstance(roles[role], tuple) else roles[role]

    def has_floor_at(self, position: Array) -> bool:
        floors = (each for each in self.env.fixtures.values() if isinstance(each, Floor))
        return any(point_in_fixture(position, floor, only_2d=True) for floor in floors)

    def horizon(self) -> int:
        """The makers' current horizon. Their 1.0.1 raised every one by half."""
        try:
            horizon = int(get_task_horizon(self.setup.environment))
        except ValueError:
            raise SetupError(
                f"RoboCasa has no horizon for {self.setup.environment}: give each stage one."
            ) from None
        return horizon * 3 // 2 if robocasa.__version__ == "1.0.0" else horizon

    def _coarsen_each_model(self) -> None:
        compile_model = self.env._initialize_sim

        def compile_and_coarsen(*arguments: Any, **options: Any) -> None:
            compile_model(*arguments, **options)
            coarsen(self.env.sim.model._model)

        self.env._initialize_sim = compile_and_coarsen

    def _check_environment(self) -> None:
        name = self.setup.environment
        if name not in REGISTERED_KITCHEN_ENVS:
            close = difflib.get_close_matches(name, REGISTERED_KITCHEN_ENVS, cutoff=0.4)
            raise SetupError(
                f"RoboCasa has no environment {name!r}. The closest of its "
                f"{len(REGISTERED_KITCHEN_ENVS)} are: {', '.join(close) or 'none'}."
            )

    def _why_not_built(self, error: Exception) -> str:
        layout, wanted = self.attributes.layout, self.attributes.fixture
        if wanted is not None and wanted not in self.env.fixtures:
            close = difflib.get_close_matches(wanted, self.env.fixtures, n=5, cutoff=0)
            return f"Layout {layout} has no fixture {wanted!r}. The closest: {', '.join(close)}."
        hint = (
            " Stand-in kitchens have counters, cabinets and drawers, but no working appliances"
            " or stools."
            if self.assets == "stand-in" and wanted is None
            else ""
        )
        name = self.setup.environment
        return f"RoboCasa could not set up {name} in layout {layout} ({error!r}).{hint}"


@contextmanager
def yaml_parsed_once() -> Iterator[None]:
    """RoboCasa parses the same few files a hundred times in a reset, with the slow parser."""
    parse = cache(lambda text: yaml.load(text, yaml.CSafeLoader))

    def safe_load(stream: IO[str]) -> Any:
        return deepcopy(parse(stream.read()))

    with patch.object(yaml, "safe_load", safe_load):
        yield
