"""One benchmark problem, and the replay of one search on it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from evis_search import Accepted, History, Outcome, Plan, Prior, Proposal, Trial, next_step
from evis_search.history import Floats, Ints
from evis_workers.recordings import FAILED, INFEASIBLE, SUCCEEDED


@dataclass(frozen=True, eq=False)
class Case:
    """An unseen context to search, with history from others.

    Attributes:
        draw: Cases of one draw share their history.
        context: Names the target; cases in the same one are not independent.
        chances: (K, endings) how a rollout of each candidate ends, as in a `Recording`.
    """

    draw: int
    context: str
    history: History
    candidates: Floats
    chances: Floats

    @property
    def stages(self) -> int:
        return int(self.chances.shape[1]) - FAILED

    @property
    def rates(self) -> Floats:
        return self.chances[:, SUCCEEDED]


# Makes the cases of one draw from its number and its random source.
World = Callable[[int, np.random.Generator], Iterator[Case]]


@dataclass(frozen=True)
class Replayed:
    """How one search went.

    Attributes:
        rate: The true success rate of the pose returned; None if the search abstained.
        moved_on: Whether it ran more than one pose.
        asked: Each proposal that ran.
    """

    queries: int
    rate: float | None
    moved_on: bool
    asked: list[Proposal]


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


def replay(prior: Prior, plan: Plan, chances: Floats) -> Replayed:
    """Run a search to its end through `next_step`, as the service does.

    Under one seed the n-th rollout of a candidate ends the same way for every method.
    """
    trials: list[Trial] = []
    asked: list[Proposal] = []
    endings: dict[int, tuple[Ints, Ints]] = {}
    runs: Counter[int] = Counter()
    while (step := next_step(prior, plan, trials)).verdict is None:
        for proposal in step.issue:
            k = proposal.candidate
            if k not in endings:
                uniforms = np.random.default_rng((plan.seed, k)).random(plan.budget)
                endings[k] = draw_endings(chances[k][None], uniforms)
            outcome, completed = (int(column[runs[k]]) for column in endings[k])
            runs[k] += 1
            trials.append(Trial(k, proposal.purpose, Outcome(outcome), completed))
            if outcome != Outcome.INFEASIBLE:
                asked.append(proposal)
    verdict = step.verdict
    rate = float(chances[verdict.candidate, SUCCEEDED]) if isinstance(verdict, Accepted) else None
    return Replayed(len(asked), rate, len({each.candidate for each in asked}) > 1, asked)
