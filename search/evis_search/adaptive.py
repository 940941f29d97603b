"""How many fresh trials a start needs under adaptive qualification, from the task's own evidence.

A start's true success rate has a beta distribution. Its mean is what history and the search's other
starts lead one to expect. Its concentration is the task's: low if poses work always or never, and
high if they hover around their mean.
"""

from collections import Counter
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import betainc, betaln, softmax

from evis_search.boundary import Boundary
from evis_search.evidence import Evidence
from evis_search.history import Floats, History, Ints, Outcome
from evis_search.methods.bayes.settings import Settings
from evis_search.methods.bayes.stages import STAGES_ONLY_FROM, TaskModel
from evis_search.methods.sites import candidate_at
from evis_search.qualification import RELIABLE, Adaptive

# A start is accepted early once it has this chance of being reliable, after one fresh success and
# after more. The first trials catch the most poor starts, so more is asked for sparing them.
ENOUGH = (0.975, 0.93)
_MEANS = np.linspace(0.005, 0.995, 199)
_CONCENTRATIONS = 2.0 ** np.arange(-2, 7)
# (means, concentrations) the beta distributions.
_A, _B = np.outer(_MEANS, _CONCENTRATIONS), np.outer(1 - _MEANS, _CONCENTRATIONS)
# The width of a log-normal prior on the concentration.
_WIDTH = 1.0
# A task is judged by this many of its best candidates. If they fail more often than an easy task's,
# it is likelier to hover, by up to a factor of 3.
_BEST, _EASY = 8, 0.1
# A pose is a good one if its mean is this share of the best.
_GOOD = 0.75
# What bounds the cost: the latest repeated poses, and the first runs of each.
_POSES, _RUNS = 200, 20
# Here a pose's quirks are learned from repeats, and not assumed.
_SETTINGS = Settings(patchiness=0.0)


class Reliability:
    """It is fitted when it is first used. Searches and threads may share it."""

    def __init__(self, history: History, candidates: Floats, stages: int) -> None:
        self._history, self._candidates, self._stages = history, candidates, stages

    @cached_property
    def _model(self) -> TaskModel:
        """Of each pose's first run in each context, so that the repeats can put it to the test."""
        if len(self._history) >= STAGES_ONLY_FROM:
            # The repeats hardly move so large a history, and the search has fitted this already.
            return TaskModel(self._history.executed(), self._candidates, self._stages, _SETTINGS)
        return TaskModel(self._runs.firsts, self._candidates, 1, _SETTINGS)

    @cached_property
    def _runs(self) -> "_Runs":
        return _split(self._history.executed())

    @cached_property
    def _usual(self) -> Ints:
        """(K,) the mean that history alone gives each candidate, as an index."""
        return _nearest_mean(self._model.before.from_history().expected())

    @cached_property
    def _from_history(self) -> Floats:
        """Log weights of the concentrations, from how contexts differ and from repeated poses."""
        best = np.argsort(-self._usual, kind="stable")[:_BEST]
        variance = max(
            np.median(stage.variance[0, best]) for stage in self._model.before.products[-1]
        )
        # The correlation of two runs of a pose under the probit model, as a concentration.
        implied = np.pi / 2 / np.arcsin(variance / (1 + variance)) - 1
        implied *= np.clip((1 - _MEANS[self._usual[best[0]]]) / _EASY, 1, 3)
        logs = -0.5 * (np.log(_CONCENTRATIONS / implied) / _WIDTH) ** 2
        _, points, wins, losses = self._runs
        means = self._usual[KDTree(self._candidates).query(points)[1]]
        # At the fringe of a good region the mean is known badly, and no search goes there first.
        good = means >= _GOOD * self._usual[best[0]]
        return np.asarray(logs + _after_a_success(means[good], wins[good], losses[good]))

    @cached_property
    def _failed_here(self) -> dict[int, tuple[int, int]]:
        """Earlier wins and losses in the target, of each candidate that has failed there."""
        here = self._history.select(self._history.contexts == self._history.target)
        at = candidate_at(here.points, self._candidates)
        won = here.outcomes == Outcome.SUCCESS
        wins, losses = (Counter(at[rows & (at >= 0)].tolist()) for rows in (won, ~won))
        return {candidate: (wins[candidate], count) for candidate, count in losses.items()}

    def _expect(self, evidence: Evidence, without: int | None = None) -> tuple[Ints, Floats]:
        """Candidates' means and the concentrations' log weights, less one candidate's trials."""
        others = [trial for trial in evidence.judged if trial.candidate != without]
        means = _nearest_mean(self._model.after(others)[0].expected())
        tallies = evidence.tallies()
        repeated = [each for each in evidence.provisional if each != without]
        wins, runs = np.reshape([tallies[each] for each in repeated], (-1, 2)).T
        seen = _after_a_success(self._usual[repeated], wins, runs - wins)
        return means, self._from_history + seen

    def shorten(self, evidence: Evidence) -> None:
        """Give each qualification the length that it now needs."""
        boundaries = {}
        for candidate in evidence.provisional:
            if candidate in self._failed_here:
                boundaries[candidate] = Adaptive.LONGEST
            elif not evidence.attempt(candidate).rejected:
                means, logs = self._expect(evidence, candidate)
                [needed] = _needed(means[[candidate]], logs).tolist()
                boundaries[candidate] = Boundary(tuple(needed), Adaptive.LONGEST.floor)
        means, logs = self._expect(evidence)
        distinct, inverse = np.unique(means, return_inverse=True)
        others = _needed(distinct, logs)[inverse]
        others[list(self._failed_here)] = Adaptive.LONGEST.needed
        evidence.shorten(boundaries, others)

    def chance(self, evidence: Evidence, candidate: int) -> float:
        """That the candidate's true success rate is at least `RELIABLE`."""
        wins, runs = evidence.tallies()[candidate]
        means, logs = self._expect(evidence, candidate)
        won, lost = self._failed_here.get(candidate, (0, 0))
        return float(_chances(means[[candidate]], logs, wins + won, runs - wins + lost)[0])


def _nearest_mean(expected: Floats) -> Ints:
    return np.searchsorted((_MEANS[1:] + _MEANS[:-1]) / 2, expected)


def _after_a_success(means: Ints, wins: Floats, losses: Floats) -> Floats:
    """The log likelihood of each concentration, from poses that were repeated since they worked."""
    a, b = _A[means], _B[means]
    return np.asarray((betaln(a + wins[:, None], b + losses[:, None]) - betaln(a + 1, b)).sum(0))


@lru_cache(maxsize=64)
def _updated(wins: int, losses: int) -> tuple[Floats, Floats]:
    """For each beta distribution, the log chance of these runs and then that of being reliable."""
    a, b = _A + wins, _B + losses
    return betaln(a, b) - betaln(_A, _B), 1 - betainc(a, b, RELIABLE)


def _chances(means: Ints, logs: Floats, wins: int, losses: int) -> Floats:
    likelihood, reliable = _updated(wins, losses)
    weights = softmax(logs + likelihood[means], axis=1)
    return np.asarray((weights * reliable[means]).sum(axis=1))


def _needed(means: Ints, logs: Floats) -> Ints:
    """(means, failures) the fresh successes that accept, after a discovery success."""
    needed = np.tile(Adaptive.LONGEST.needed, (len(means), 1))
    for failures, most in enumerate(Adaptive.LONGEST.needed):
        for successes in range(most - 1, 0, -1):
            chances = _chances(means, logs, 1 + successes, failures)
            needed[chances >= ENOUGH[successes > 1], failures] = successes
    return needed


class _Runs(NamedTuple):
    """Each pose's first run in a context, and all the runs of those that worked and ran again."""

    firsts: History
    points: Floats
    wins: Floats
    losses: Floats


def _split(history: History) -> _Runs:
    keys = history.points.round(6) @ np.sqrt(np.arange(2, history.points.shape[1] + 2) + np.pi)
    order = np.lexsort((keys, history.contexts))
    is_first = (np.diff(keys[order], prepend=np.inf) != 0) | (
        np.diff(history.contexts[order], prepend=-1) != 0
    )
    starts, pose = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    early = np.arange(len(order)) - starts[pose] < _RUNS
    won = history.outcomes[order] == Outcome.SUCCESS
    wins, runs = (np.bincount(pose, rows).astype(float) for rows in (won & early, early))
    chosen = np.flatnonzero(won[starts] & (runs > 1))
    chosen = chosen[np.argsort(order[starts[chosen]])[-_POSES:]]
    firsts = history.select(np.sort(order[starts]))
    return _Runs(firsts, history.points[order[starts[chosen]]], wins[chosen], (runs - wins)[chosen])
