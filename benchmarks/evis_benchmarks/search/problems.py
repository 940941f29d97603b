"""What is compared on what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evis_benchmarks.search.cases import World
from evis_benchmarks.search.contenders import CONTENDERS
from evis_benchmarks.search.generated import FAMILIES, half_blocked
from evis_benchmarks.search.recorded import RecordedWorld, Spoiling, later_stage_failures
from evis_search import Certificate, MofN
from evis_search.qualification import Rule, default_budget
from evis_workers.runners.recordings import Recording, read_recording, shipped_recordings

_MAIN = "open-drawer-ik"
_CURVE = (7, 10, 14, 20, 30)
_CORE = ("evis-bayes", "evis", "history-reuse", "pooled-ranking", "sobol", "oracle")
_WHOLE_TASK = "evis-bayes-whole-task"
_FEWEST_CONTEXTS = 8
_SPOILINGS: tuple[Spoiling, ...] = ("absent", "useless", "misleading")


@dataclass(frozen=True)
class Problem:
    """One table of the benchmark.

    Attributes:
        effort: Its share of the draws asked for.
        held_out: Contexts that were never targets while the methods were being designed.
        later_stage_failures: Of a recorded sequence: how often a finished first stage is wasted.
    """

    name: str
    world: World
    contenders: Sequence[str]
    budgets: Sequence[int] = (10, 20)
    rule: Rule | None = MofN(5, 6)  # noqa: RUF009 (frozen)
    effort: float = 1.0
    held_out: Sequence[str] = ()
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


def with_every_contender(problem: Problem, recording: Recording) -> Problem:
    """The two recordings that guided the design: every second context was kept out of that."""
    contenders = [name for name in CONTENDERS if name != _WHOLE_TASK]
    return replace(problem, contenders=contenders, held_out=recording.contexts[1::2])


def standard_problems(contexts: int, rollouts: int) -> list[Problem]:
    """Every shipped recording that has enough kitchens, and every generated family."""
    recordings = {name: read_recording(path) for name, path in shipped_recordings().items()}
    recording = recordings.pop(_MAIN)
    main = with_every_contender(recorded_problem(recording, contexts, rollouts), recording)
    problems = [main]
    for spoiling in _SPOILINGS:
        world = RecordedWorld(recording, contexts, rollouts, spoiling)
        name = f"{_MAIN}-{spoiling}-history"
        cold = ("optuna-gp-cold", "optuna-tpe-cold") if spoiling == "absent" else ()
        rivals = ("evis-bayes", "evis", "sobol", *cold)
        problems.append(Problem(name, world, rivals, effort=0.5, held_out=main.held_out))
    rule = Certificate(0.8, 0.95)
    budgets = (40, default_budget(rule))
    problems.append(Problem(f"{_MAIN}-certified", main.world, _CORE[:2], budgets, rule, 0.25))
    problems += [
        replace(recorded_problem(each, contexts, rollouts), effort=0.75)
        for each in recordings.values()
        if len(each.contexts) >= _FEWEST_CONTEXTS
    ]
    for name, family in FAMILIES.items():
        staged = (_WHOLE_TASK,) if family.handoff else ()
        problems.append(Problem(name, family, (*_CORE, *staged), effort=0.25))
    return [*problems, Problem("half-blocked", half_blocked, _CORE, effort=0.25)]
