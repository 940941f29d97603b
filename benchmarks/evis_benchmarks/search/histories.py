"""Problems in which history is not a survey of the task: it is another task's, or searches'."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evis_benchmarks.search.cases import Case, World, replay
from evis_benchmarks.search.recorded import RecordedWorld
from evis_search import DEFAULT_METHOD, Adaptive, MofN, Plan
from evis_search.qualification import Rule


@dataclass(frozen=True)
class Inherited:
    """A world whose history is taken to be an earlier task's."""

    world: World

    def __call__(self, draw: int, rng: np.random.Generator) -> Iterator[Case]:
        for case in self.world(draw, rng):
            yield replace(case, history={}, linked=case.history)


@dataclass(frozen=True)
class Retrained:
    """Two tasks that were recorded in the same kitchens.

    The earlier one has history from other kitchens, and has itself been searched in the target.
    """

    earlier: RecordedWorld
    later: RecordedWorld

    def __call__(self, draw: int, rng: np.random.Generator) -> Iterator[Case]:
        everywhere = replace(self.later, targets=tuple(self.later.recording.contexts))
        later = {case.context: case for case in everywhere(draw, rng)}
        for old in self.earlier(draw, rng):
            if new := later.get(old.context):
                linked = _after_a_search(old, MofN(5, 6), rng)
                yield replace(old, space=new.space, chances=new.chances, history={}, linked=linked)


@dataclass(frozen=True)
class Accumulated:
    """A world's targets in turn, whose only history is the adaptive searches of those before.

    Attributes:
        first: So many only make history.
    """

    world: World
    first: int = 8

    def __call__(self, draw: int, rng: np.random.Generator) -> Iterator[Case]:
        history: dict[str, Any] = {}
        for number, each in enumerate(self.world(draw, rng)):
            case = replace(each, history=history)
            if number >= self.first:
                yield case
            history = _after_a_search(case, Adaptive(), rng)


def _after_a_search(case: Case, rule: Rule, rng: np.random.Generator) -> dict[str, Any]:
    seed = int(rng.integers(2**31))
    study = case.study(DEFAULT_METHOD).restarted(Plan(DEFAULT_METHOD, 20, rule, seed=seed))
    replay(study, case.chances)
    searched = {
        "configuration": case.space.candidates[[trial.candidate for trial in study.trials]],
        "context": np.full(len(study.trials), case.target),
        "outcome": np.array([trial.outcome for trial in study.trials], int),
    }
    before = case.history or {name: cells[:0] for name, cells in searched.items()}
    return {name: np.concatenate([before[name], cells]) for name, cells in searched.items()}
