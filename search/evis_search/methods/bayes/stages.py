"""The model of the whole task: a product over its stages, averaged with one of it as a whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from evis_search.evidence import Trial
from evis_search.history import Floats, History, Ints, Outcome
from evis_search.methods.bayes.counts import Rollouts
from evis_search.methods.bayes.likelihood import product
from evis_search.methods.bayes.mixture import Mixture, Posterior
from evis_search.methods.bayes.settings import SETTINGS, Settings

# With this many rollouts the stages are known well, and a second model is not worth its time.
STAGES_ONLY_FROM = 20_000
# A step's cost grows with the square of the candidates tried, so only the latest inform it.
_LATEST = 48


class StageSplit:
    """Splits a rollout's result among the stages, each conditional on reaching it.

    A failure at an unknown stage is shared out as history's known failures fall. If most of its
    failures are at unknown stages, the task is taken as a whole.
    """

    def __init__(self, history: History, stages: int) -> None:
        failed_at = history.stages_completed[history.outcomes == Outcome.FAILURE]
        known = np.minimum(failed_at[failed_at >= 0], stages - 1)
        self.count = stages if 2 * len(known) >= len(failed_at) and len(history) else 1
        shares = np.bincount(np.minimum(known, self.count - 1), minlength=self.count) + 0.5
        # Rows: failed at stage 0, 1, ...; succeeded; failed at an unknown stage.
        fails = np.vstack([np.eye(self.count), np.zeros(self.count), shares / shares.sum()])
        self._table = np.stack([1 - fails.cumsum(axis=1), fails]).transpose(2, 0, 1).round(12)

    def results(self, outcomes: Ints, stages_completed: Ints) -> Floats:
        """(stages, 2, N) each rollout's pass and fail shares at each stage."""
        failed_at = np.maximum(np.minimum(stages_completed, self.count - 1), -1)
        return self._table[:, :, np.where(outcomes == Outcome.SUCCESS, self.count, failed_at)]

    def split(self, history: History) -> list[Rollouts]:
        return [
            Rollouts(history.points, history.contexts, results * history.weights).select(
                results.any(axis=0)
            )
            for results in self.results(history.outcomes, history.stages_completed)
        ]


@dataclass(frozen=True, eq=False)
class TaskPosterior:
    """An even mixture of ``products``, each of which multiplies the rates of its stages."""

    products: list[list[Posterior]]

    def expected(self) -> Floats:
        return _mean([[stage.expected() for stage in each] for each in self.products])

    def score(self) -> Floats:
        return _mean([[stage.score() for stage in each] for each in self.products])

    def masses(self, candidates: list[int]) -> Floats:
        """(candidates, bins) the posterior of each one's whole-task success rate."""
        return _mean(
            [[stage.masses(candidates) for stage in each] for each in self.products], product
        )

    def from_history(self) -> "TaskPosterior":
        return TaskPosterior([[stage.from_history() for stage in each] for each in self.products])

    def favouring(self, candidate: int, bonus: float) -> "TaskPosterior":
        return TaskPosterior(
            [[stage.favouring(candidate, bonus) for stage in each] for each in self.products]
        )


def _mean(
    products: list[list[Floats]], times: Callable[[Floats, Floats], Floats] = np.multiply
) -> Floats:
    return np.asarray(sum(reduce(times, stages) for stages in products) / len(products))


class TaskModel:
    """A mixture for each stage, and for a sequence another for the task as a whole.

    Stages learn from near misses, but their errors multiply.
    """

    def __init__(
        self, history: History, candidates: Floats, stages: int, settings: Settings = SETTINGS
    ) -> None:
        self._splits = [StageSplit(history, stages if settings.stages else 1)]
        if self._splits[0].count > 1 and len(history) < STAGES_ONLY_FROM:
            self._splits.append(StageSplit(history, 1))
        self._mixtures = [
            [
                Mixture(rollouts, history, candidates, split.count, settings)
                for rollouts in split.split(history)
            ]
            for split in self._splits
        ]
        self.before = TaskPosterior([[stage.before for stage in each] for each in self._mixtures])

    @property
    def room_to_grow(self) -> int:
        return sum(mixture.room_to_grow for each in self._mixtures for mixture in each)

    def after(self, trials: Sequence[Trial]) -> tuple[TaskPosterior, list[int]]:
        """The posterior given these, and the candidates tried too long ago to be in it."""
        ran = [trial for trial in trials if trial.outcome != Outcome.INFEASIBLE]
        if not ran:
            return self.before, []
        candidates, outcomes, completed = np.array(
            [(trial.candidate, trial.outcome, trial.stages_completed) for trial in ran]
        ).T
        latest_first = list(dict.fromkeys(candidates[::-1].tolist()))
        tried = latest_first[:_LATEST][::-1]
        ran_at = candidates[:, None] == tried
        products = []
        for split, mixtures in zip(self._splits, self._mixtures, strict=True):
            results = split.results(outcomes, completed) @ ran_at
            stages = zip(mixtures, results, strict=True)
            products.append([mixture.after(tried, own) for mixture, own in stages])
        return TaskPosterior(products), latest_first[_LATEST:]

    def likeliest_component(self, posterior: TaskPosterior) -> str:
        """The name of the component that best explains the task as a whole."""
        return self._mixtures[-1][0].components[posterior.products[-1][0].weights.argmax()].name
