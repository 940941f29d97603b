"""Recording demonstrations for the camera policy, and trying it, a kitchen at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from evis_skills.camera import inputs
from evis_skills.camera.demonstrations import ROW
from evis_skills.camera.policy import HOLD, CameraPolicy
from evis_workers.camera.rearranging import rearrange
from evis_workers.camera.teachers import TEACHERS, Teacher
from evis_workers.robocasa.embodiment import ACTION_SIZE, CAMERAS
from evis_workers.robocasa.episode import Episode
from evis_workers.robocasa.frame import Array, Pose
from evis_workers.robocasa.rendering import on_all_cores
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.setup import Condition, Stage

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

Result = TypeVar("Result")

# Layouts and styles. The shipped recordings use layouts 1 to 16, which are in neither.
TAUGHT, UNSEEN = (range(29, 61), range(21, 61)), (range(17, 29), range(1, 21))
_STARTS_TRIED = 60
_NOISE = np.array([0.25, 0.25, 0.25, 0.12, 0.12, 0.12, 0.3])
# Of the commands, when a policy drives. It gets a stuck policy on to the later states.
_TEACHERS_SHARE = 0.25


@dataclass
class _Lesson:
    """A stage in which the teacher labels each state, and it or the pupil acts."""

    teacher: Teacher
    choose: Callable[["_Lesson", Array], Array]
    rows: list[Any] = field(default_factory=list)
    identity = "lesson"

    def begin(self, scene: "BaseScene", stage: Stage, instruction: str, seed: int) -> None:
        other_side = "left" if scene.pose.side == "right" else "right"
        self._scene, self.instruction = scene, instruction.replace("{other_side}", other_side)
        self._first = scene.steps

    def act(self) -> Array:
        if (self._scene.steps - self._first) % HOLD == 0:
            command, self.target = self.teacher.label()
            self._action = np.pad(self.choose(self, command), (0, ACTION_SIZE - len(command)))
        return self._action

    def look(self) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        state = self._scene.state()
        parts = "end_effector_position_relative", "end_effector_rotation_relative", "gripper_qpos"
        return (
            inputs.pictures(*map(self._scene.render, CAMERAS)),
            inputs.arm_state(*(state[f"state.{part}"] for part in parts)),
        )


def _run(
    teacher: Teacher,
    start: tuple[Pose, int],
    choose: Callable[[_Lesson, Array], Array] = lambda lesson, command: command,
    instruction: str | None = None,
) -> tuple[bool, list[Any]]:
    """Whether the task was done, and the rows that ``choose`` kept."""
    rows: list[Any] = []
    last = Stage(instruction=instruction, horizon=teacher.horizon)
    stages = [(last, _Lesson(teacher, choose, rows))]
    if first := teacher.follows:
        opened = Condition(opened=0.95)
        stage = Stage(instruction="Open the {side} drawer.", horizon=first.horizon, until=opened)
        stages.insert(0, (stage, _Lesson(first(teacher.scene), choose, rows)))
    pose, seed = start
    return Episode(teacher.scene, seed).run(pose, stages).outcome == "success", rows


def _starts(teacher: Teacher, rng: np.random.Generator) -> Iterator[tuple[Pose, int]]:
    for _ in range(_STARTS_TRIED):
        start = teacher.draw_start(rng), int(rng.integers(2**63))
        if teacher.scene.place(*start) and teacher.is_within_reach():
            yield start


def record(
    teacher: Teacher, rng: np.random.Generator, episodes: int, pupil: CameraPolicy | None
) -> NDArray[Any]:
    """The teacher's commands, in the states that it or ``pupil`` gets into."""

    def choose(noise: float, lesson: _Lesson, command: Array) -> Array:
        pictures, state = lesson.look()
        lesson.rows.append((pictures, state, lesson.instruction, command, lesson.target))
        if pupil and rng.random() > _TEACHERS_SHARE:
            return pupil.act(pictures, state, lesson.instruction)
        return command + noise * rng.normal(0, _NOISE)

    rows = []
    for _ in range(episodes):
        if teacher.objects:
            rearrange(teacher.scene, rng)
        if (start := next(_starts(teacher, rng), None)) is None:
            continue
        has_succeeded, seen = _run(teacher, start, partial(choose, rng.random()))
        # A failure ends in one state seen again and again.
        rows += seen if has_succeeded else seen[: 2 * len(seen) // 3]
    return np.array(rows, ROW)


def evaluate(
    teacher: Teacher,
    rng: np.random.Generator,
    episodes: int,
    pupil: CameraPolicy,
    is_blind: bool = False,
    instruction: str | None = None,
) -> list[bool]:
    """Whether ``pupil`` succeeds from each of some good starts: those where the teacher does."""

    def choose(lesson: _Lesson, _: Array) -> Array:
        pictures, state = lesson.look()
        return pupil.act(pictures * (not is_blind), state, lesson.instruction)

    good = (start for start in _starts(teacher, rng) if _run(teacher, start)[0])
    return [_run(teacher, start, choose, instruction)[0] for start in islice(good, episodes)]


class Rate(NamedTuple):
    successes: int
    episodes: int
    interval: tuple[float, float]


def success_rate(by_kitchen: Sequence[Sequence[bool]]) -> Rate:
    """The 95% interval covers both a resampling of the kitchens and the exact binomial one."""
    counts = np.array([(sum(each), len(each)) for each in by_kitchen if each])
    if not len(counts):
        return Rate(0, 0, (0, 1))
    successes, episodes = counts.sum(axis=0).tolist()
    draws = np.random.default_rng(0).multinomial(len(counts), [1 / len(counts)] * len(counts), 2000)
    ends = np.quantile(np.divide(*(draws @ counts).T), [0.025, 0.975]).tolist()
    ends += binomtest(successes, episodes).proportion_ci()
    return Rate(successes, episodes, (float(min(ends)), float(max(ends))))


def in_kitchens(
    job: Callable[[Teacher, np.random.Generator], Result],
    tasks: Sequence[str],
    choices: tuple[range, range],
    seed: int,
    workers: int | None,
) -> Iterator[Result]:
    """The job's result in a kitchen for each of ``tasks``. It does not depend on ``workers``."""
    return on_all_cores(partial(_in_kitchen, job, choices, seed), list(enumerate(tasks)), workers)


def _in_kitchen(
    job: Callable[[Teacher, np.random.Generator], Result],
    choices: tuple[range, range],
    seed: int,
    numbered: tuple[int, str],
) -> Result:
    number, task = numbered
    rng, kind = np.random.default_rng([seed, number]), TEACHERS[task]
    layout, style = (int(rng.choice(each)) for each in choices)
    kitchen = {"layout": layout, "style": style, "seed": int(rng.integers(2**31))}
    setup = {"environment": kind.environment, "fixture": "drawer", "simplify": True}
    with closing(RoboCasaRunner(cameras=True)) as runner:
        return job(kind(runner.scene(setup, kitchen | {"assets": "stand-in"})), rng)
