"""What is compared on what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evis_benchmarks.search.cases import World
from evis_benchmarks.search.contenders import ADAPTIVE, CONTENDERS
from evis_benchmarks.search.generated import FAMILIES, Family, half_blocked
from evis_benchmarks.search.histories import Accumulated, Inherited, Retrained
from evis_benchmarks.search.recorded import RecordedWorld, Spoiling, later_stage_failures, only
from evis_benchmarks.search.rugged import RUGGED
from evis_search import Certificate, MofN
from evis_search.qualification import Rule, default_budget
from evis_workers.runners.recordings import Recording, read_recording, shipped_recordings

_MAIN = "open-drawer-ik"
_CURVE = (7, 10, 14, 20, 30)
_CORE = ("evis-bayes", ADAPTIVE, "evis", "history-reuse", "pooled-ranking", "sobol", "oracle")
_COLD = ("evis-bayes", "evis", "sobol")
_RELEARNING = ("evis-bayes", "evis-bayes-no-history")
_WHOLE_TASK = "evis-bayes-whole-task"
_SPOILINGS: tuple[Spoiling, ...] = ("absent", "useless", "misleading")
# No setting was chosen on these tasks, or on these kitchens of the camera policy's others.
_TASKS_SET_ASIDE = ("camera-close-drawer", "camera-drawer-utensil-sort")
_KITCHENS_SET_ASIDE = tuple(f"kitchen-{layout:02}" for layout in range(2, 17, 2))
# Each later task, and the one that it learns from.
_LESSONS = (
    ("camera-open-drawer", "camera-open-drawer-v1"),
    ("camera-open-drawer-v1", "camera-open-drawer"),
    ("camera-counter-to-drawer", "camera-open-drawer"),
    ("camera-close-drawer", "camera-counter-to-drawer"),
)


@dataclass(frozen=True)
class Problem:
    """One table of the benchmark.

    Attributes:
        effort: Its share of the draws asked for.
        later_stage_failures: Of a recorded sequence: how often a finished first stage is wasted.
    """

    name: str
    world: World
    contenders: Sequence[str]
    budgets: Sequence[int] = (10, 20)
    rule: Rule | None = MofN(5, 6)  # noqa: RUF009 (frozen)
    effort: float = 1.0
    later_stage_failures: float | None = None


def recorded_problem(recording: Recording, contexts: int, rollouts: int) -> Problem:
    staged = (_WHOLE_TASK,) if recording.stages > 1 else ()
    return Problem(
        recording.name,
        RecordedWorld(recording, contexts, rollouts),
        (*_CORE, *staged),
        _CURVE,
        later_stage_failures=later_stage_failures(recording),
    )


def with_every_contender(problem: Problem) -> Problem:
    return replace(problem, contenders=[name for name in CONTENDERS if name != _WHOLE_TASK])


def shipped() -> dict[str, Recording]:
    return {name: read_recording(path) for name, path in shipped_recordings().items()}


def for_tuning(recordings: dict[str, Recording]) -> dict[str, Recording]:
    """Without what is set aside."""
    return {
        name: only(each, {*each.contexts} - {*_KITCHENS_SET_ASIDE}) if _is_camera(name) else each
        for name, each in recordings.items()
        if name not in _TASKS_SET_ASIDE
    }


def _is_camera(name: str) -> bool:
    return name.startswith("camera-")


def standard_problems(contexts: int, rollouts: int) -> list[Problem]:
    """The shipped recordings and the generated families. Those named held-out come last."""
    everything = shipped()
    recordings = for_tuning(everything)
    worlds = {name: RecordedWorld(each, contexts, rollouts) for name, each in recordings.items()}
    problems = _main_problems(recordings.pop(_MAIN), contexts, rollouts)
    problems += [
        replace(recorded_problem(each, contexts, rollouts), effort=0.75)
        for each in recordings.values()
    ]
    for name, family in FAMILIES.items():
        staged = (_WHOLE_TASK,) if family.handoff else ()
        problems.append(Problem(name, family, (*_CORE, *staged), effort=0.25))
    others: dict[str, World] = {**RUGGED, "half-blocked": half_blocked}
    problems += [Problem(name, world, _CORE, effort=0.25) for name, world in others.items()]
    versions = {"related": Family(retrained=0.1), "unrelated": Family(elsewhere=True)}
    problems += [
        Problem(f"{kind}-version", Inherited(family), _RELEARNING, effort=0.5)
        for kind, family in versions.items()
    ]
    in_turn: dict[str, World] = {
        _MAIN: replace(worlds[_MAIN], contexts=0),
        "middling": replace(FAMILIES["middling"], contexts=0, targets=24),
        "hovering": replace(RUGGED["hovering"], contexts=0, targets=24),
    }
    problems += [
        Problem(f"{name}-from-searches", Accumulated(world), _CORE[:3], (20,), effort=0.1)
        for name, world in in_turn.items()
    ]
    return [*problems, *_lessons(worlds), *_held_out(everything, contexts, rollouts)]


def _main_problems(recording: Recording, contexts: int, rollouts: int) -> list[Problem]:
    main = with_every_contender(recorded_problem(recording, contexts, rollouts))
    problems = [main, Problem(f"{_MAIN}-inherited", Inherited(main.world), _RELEARNING, effort=0.5)]
    for spoiling in _SPOILINGS:
        world = RecordedWorld(recording, contexts, rollouts, spoiling)
        cold = ("optuna-gp-cold", "optuna-tpe-cold") if spoiling == "absent" else ()
        problems.append(Problem(f"{_MAIN}-{spoiling}-history", world, (*_COLD, *cold), effort=0.5))
        if spoiling != "absent":
            name = f"{_MAIN}-{spoiling}-inherited"
            problems.append(Problem(name, Inherited(world), _RELEARNING, effort=0.5))
    rule = Certificate(0.8, 0.95)
    budgets = (40, default_budget(rule))
    return [*problems, Problem(f"{_MAIN}-certified", main.world, _COLD[:2], budgets, rule, 0.25)]


def _lessons(worlds: dict[str, RecordedWorld], suffix: str = "") -> list[Problem]:
    return [
        Problem(f"{new}-from-{old}{suffix}", Retrained(worlds[old], worlds[new]), _RELEARNING)
        for new, old in _LESSONS
        if {new, old} <= worlds.keys()
        and {*worlds[new].recording.contexts}
        & {*(worlds[old].targets or worlds[old].recording.contexts)}
    ]


def _held_out(recordings: dict[str, Recording], contexts: int, rollouts: int) -> list[Problem]:
    """History is from the kitchens used in tuning. In a task set aside, it is from any."""
    worlds = {}
    for name, each in recordings.items():
        if name in _TASKS_SET_ASIDE:
            worlds[name] = RecordedWorld(each, min(contexts, len(each.contexts) // 2), rollouts)
        elif _is_camera(name) and {*each.contexts} & {*_KITCHENS_SET_ASIDE}:
            worlds[name] = RecordedWorld(each, contexts, rollouts, targets=_KITCHENS_SET_ASIDE)
    rivals = (*_CORE, "optuna-gp", "optuna-tpe", "evis-bayes-no-history", "evis-no-history")
    problems = [Problem(f"{name}-held-out", world, rivals) for name, world in worlds.items()]
    return problems + _lessons(worlds, "-held-out")
