"""One benchmark problem, and the replay of one search on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from evis_search import Outcome, Proposal, Space, Study
from evis_search.evidence import is_free
from evis_search.features import Features
from evis_search.history import Floats, Ints
from evis_search.methods import Method
from evis_workers.runners.recordings import FAILED, INFEASIBLE, SUCCEEDED


@dataclass(frozen=True, eq=False)
class Case:
    """An unseen context to search, with history from others.

    Attributes:
        draw: Cases of one draw share their history.
        context: Names the target; cases in the same one are not independent.
        target: The number that stands for it in ``history`` and ``features``.
        chances: (K, endings) how a rollout of each candidate ends, as in a `Recording`.
        linked: The history of a task that this one learns from.
    """

    draw: int
    context: str
    target: int
    space: Space
    history: dict[str, Any]
    features: Features
    chances: Floats
    linked: dict[str, Any] | None = None

    @property
    def stages(self) -> int:
        return int(self.chances.shape[1]) - FAILED

    @property
    def rates(self) -> Floats:
        return self.chances[:, SUCCEEDED]

    def study(self, method: str | Method, *, cold: bool = False) -> Study:
        history = {} if cold else self.history
        known: dict[str, Any] = {"context": self.target, "features": self.features}
        if self.linked and not cold:
            known["learns_from"] = {"earlier": self.linked}
        return Study(self.space, history, **known, stages=self.stages, method=method)


# Makes the cases of one draw from its number and its random source.
World = Callable[[int, np.random.Generator], Iterator[Case]]


@dataclass(frozen=True)
class Replayed:
    """How one search went.

    Attributes:
        rate: The true success rate of the pose returned; None if the search abstained.
        moved_on: Whether it ran more than one pose.
        asked: Each proposal that ran.
        infeasible: How many starts it drove to and could not park at.
        chance_reliable: What an adaptive qualification stated of the pose returned.
    """

    queries: int
    rate: float | None
    moved_on: bool
    asked: list[Proposal]
    infeasible: int
    chance_reliable: float | None


def draw_endings(chances: Floats, uniforms: Floats) -> tuple[Ints, Ints]:
    """Outcomes and stages completed of rollouts with these (N, endings) chances."""
    totals = chances.cumsum(axis=1)
    endings = (totals < uniforms[:, None] * totals[:, -1:]).sum(axis=1)
    outcomes = np.full(len(endings), int(Outcome.FAILURE))
    outcomes[endings == SUCCEEDED] = Outcome.SUCCESS
    outcomes[endings == INFEASIBLE] = Outcome.INFEASIBLE
    completed = np.maximum(endings - FAILED, -1)
    completed[endings == SUCCEEDED] = chances.shape[1] - FAILED
    return outcomes, completed


def draw_history(
    points: Floats, contexts: Ints, chances: Floats, rng: np.random.Generator
) -> dict[str, Any]:
    """The columns of one rollout from each of the points."""
    columns = (points, contexts, *draw_endings(chances, rng.random(len(points))))
    return dict(
        zip(("configuration", "context", "outcome", "stages_completed"), columns, strict=True)
    )


def numbered(features: Floats) -> Features:
    """A (contexts, features) table as a study takes it."""
    return {context: dict(enumerate(row)) for context, row in enumerate(features.tolist())}


def replay(study: Study, chances: Floats) -> Replayed:
    """Under one seed the n-th rollout of a candidate ends the same way for every method."""
    asked: list[Proposal] = []
    endings: dict[int, Iterator[tuple[int, int]]] = {}
    while issued := list(iter(study.ask, None)):
        for trial in issued:
            k = trial.candidate
            if k not in endings:
                uniforms = np.random.default_rng((study.plan.seed, k)).random(study.plan.budget)
                endings[k] = zip(*draw_endings(chances[k][None], uniforms), strict=True)
            outcome, completed = next(endings[k])
            study.tell(trial, Outcome(outcome), None if completed < 0 else completed)
            if not is_free(trial.purpose, Outcome(outcome)):
                asked.append(trial)
    answer = study.result.evidence if study.result else None
    rate = float(chances[answer.candidate, SUCCEEDED]) if answer else None
    moved_on = len({each.candidate for each in asked}) > 1
    chance = answer.chance_reliable if answer else None
    return Replayed(len(asked), rate, moved_on, asked, len(study.trials) - len(asked), chance)
