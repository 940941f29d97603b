"""The evidence of one search, worked out from its trials alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evis_search.boundary import Boundary
from evis_search.history import Ints, Mask, Outcome
from evis_search.qualification import Certificate, Plan

Purpose = Literal["discovery", "qualification"]


def is_free(purpose: str, outcome: Outcome | None) -> bool:
    """An infeasible start costs no query in discovery. In qualification it is a failed one."""
    return purpose == "discovery" and outcome == Outcome.INFEASIBLE


@dataclass(frozen=True)
class Trial:
    """A rollout that this search issued. Its ``outcome`` is ``None`` while it is pending.

    Attributes:
        errors: Earlier tries at it that ended with no outcome, and so may each hide a failure.
    """

    candidate: int
    purpose: Purpose
    outcome: Outcome | None
    stages_completed: int = -1
    errors: int = 0


@dataclass
class Attempt:
    """One candidate's qualification. A candidate has one only, so its count never restarts.

    Attributes:
        failures: As its rule counts them, which for a certificate is with the errors.
        trials: The queries that it has taken.
    """

    boundary: Boundary
    successes: int = 0
    failures: int = 0
    trials: int = 0
    errors: int = 0

    @property
    def accepted(self) -> bool:
        return self.boundary.accepts(self.successes, self.failures)

    @property
    def rejected(self) -> bool:
        return self.boundary.rejects(self.successes, self.failures)

    def certain_trials(self, queries: int) -> int:
        """How many more trials must run, whatever their outcomes, given that many queries."""
        to_accept = self.boundary.needed[self.failures] - self.successes
        count = 1
        while count < to_accept and self.boundary.within_reach(
            self.successes, self.failures + count, queries - count
        ):
            count += 1
        return count

    def possible_trials(self) -> int:
        longest = self.boundary.needed[-1] + len(self.boundary.needed) - 1
        return longest - self.successes - self.failures


class Evidence:
    """Trials judged in the order issued, up to the first that is pending or that accepts.

    Attributes:
        judged: Those trials.
        waiting: The trials after them, finished or not.
        left: The budget less the judged queries.
        discoveries: Candidates sent to discovery so far, in order, with repeats.
        this_round: The last of those, chosen for the round that is being put together.
        provisional: Candidates with a discovery success, in order.
        infeasible: Candidates that are not tried: those ``ruled_out``, and those found blocked.
        failed_to_park: How many discoveries were infeasible.
        attempts: Qualifications begun, by candidate.
        accepted: Candidates that passed, in order.
    """

    def __init__(
        self,
        plan: Plan,
        size: int,
        trials: Sequence[Trial],
        spends_whole_budget: bool = False,
        ruled_out: Iterable[int] = (),
    ) -> None:
        self.plan = plan
        self.spends_whole_budget = spends_whole_budget
        self.size = size
        self.left = plan.budget
        self.discoveries: list[int] = []
        self.this_round: list[int] = []
        self.provisional: list[int] = []
        self.infeasible = set(ruled_out)
        self.failed_to_park = 0
        self.attempts: dict[int, Attempt] = {}
        self.accepted: list[int] = []
        self._error_spent = 0.0
        self._shortened: dict[int, Boundary] = {}
        self._needed: Ints | None = None
        count = 0
        for trial in trials:
            if trial.outcome is None or (self.accepted and not self.spends_whole_budget):
                break
            self._judge(trial)
            count += 1
        self.judged = trials[:count]
        self.waiting = trials[count:]

    def _judge(self, trial: Trial) -> None:
        candidate, succeeded = trial.candidate, trial.outcome == Outcome.SUCCESS
        if trial.purpose == "discovery":
            self.discoveries.append(candidate)
            if is_free(trial.purpose, trial.outcome):
                self.infeasible.add(candidate)
                self.failed_to_park += 1
                return
            if succeeded and candidate not in self.provisional:
                self.provisional.append(candidate)
                if self.plan.rule is None:
                    self.accepted.append(candidate)
        else:
            if candidate not in self.attempts:
                boundary, self._error_spent = self._open(self.left)
                self.attempts[candidate] = Attempt(boundary)
            attempt = self.attempts[candidate]
            if not (attempt.accepted or attempt.rejected):
                attempt.trials += 1
                attempt.errors += trial.errors
                attempt.failures += trial.errors * isinstance(self.plan.rule, Certificate)
                if not attempt.rejected:
                    attempt.successes += succeeded
                    attempt.failures += not succeeded
                if attempt.accepted:
                    self.accepted.append(candidate)
        self.left -= 1

    def shorten(self, boundaries: dict[int, Boundary], needed: Ints) -> None:
        """Adaptive qualification: provisional candidates' boundaries, and (K, 2) any other's.

        All of a candidate's trials count, and none is pending when it is accepted. So boundaries
        can change from one step to the next without hiding a failure.
        """
        self._shortened, self._needed = boundaries, needed
        for candidate, boundary in boundaries.items():
            if (attempt := self.attempts.get(candidate)) and not attempt.accepted:
                attempt.boundary = boundary
                if attempt.accepted and not self.waiting:
                    self.accepted.append(candidate)

    @property
    def drives_left(self) -> int:
        """How many more discoveries may prove infeasible."""
        return self.plan.infeasible_cap - self.failed_to_park

    def add_to_round(self, candidate: int) -> None:
        self.discoveries.append(candidate)
        self.this_round.append(candidate)

    def _open(self, queries: int) -> tuple[Boundary, float]:
        assert self.plan.rule is not None
        return self.plan.rule.open(len(self.attempts) + 1, self._error_spent, queries)

    def new_attempt(self, queries: int) -> Attempt:
        """The qualification that a candidate would get if it began with that many queries left."""
        boundary = self._open(queries)[0]
        if self._needed is not None:
            untried = np.delete(self._needed, [*self.provisional, *self.infeasible], axis=0)
            shortest = untried.min(axis=0).tolist() if len(untried) else boundary.needed
            boundary = Boundary(tuple(shortest), boundary.floor)
        return Attempt(boundary)

    def attempt(self, candidate: int) -> Attempt:
        if candidate not in self.attempts and candidate in self._shortened:
            return Attempt(self._shortened[candidate])
        return self.attempts.get(candidate) or self.new_attempt(self.left)

    def can_begin(self, queries: int) -> bool:
        """Whether a qualification that began with that many queries could accept."""
        if self._needed is not None:
            return self.new_attempt(queries).boundary.needed[0] <= queries
        trials = self.plan.rule.fewest_trials(self._error_spent) if self.plan.rule else 0
        return trials is not None and trials <= queries

    def qualifiable(self) -> list[int]:
        """Provisional candidates that the budget left could still get accepted."""
        return [
            candidate
            for candidate in self.provisional
            if candidate not in self.accepted and self._within_reach(candidate)
        ]

    def _within_reach(self, candidate: int) -> bool:
        if candidate in self.attempts or candidate in self._shortened:
            attempt = self.attempt(candidate)
            return attempt.boundary.within_reach(attempt.successes, attempt.failures, self.left)
        return self.can_begin(self.left)

    def discoverable(self) -> Mask:
        """Candidates worth a discovery rollout: new ones, and those that have only failed."""
        worthwhile = self.can_begin(self.left - 1) or (self.spends_whole_budget and self.left > 0)
        allowed = np.full(self.size, worthwhile and self.drives_left > 0)
        allowed[[*self.provisional, *self.infeasible]] = False
        if self._needed is not None and not self.spends_whole_budget:
            allowed &= self._needed[:, 0] < self.left
        return allowed

    def least_tried(self, allowed: Mask) -> Mask:
        """Those of ``allowed`` with the fewest discovery rollouts: the untested, while any are."""
        tries = np.bincount(np.array(self.discoveries, dtype=np.int64), minlength=self.size)
        return np.asarray(allowed & (tries == tries[allowed].min()))

    def tallies(self) -> dict[int, tuple[int, int]]:
        """Successes and queries at each candidate queried, discovery included."""
        tallies: dict[int, tuple[int, int]] = {}
        for trial in self.judged:
            if not is_free(trial.purpose, trial.outcome):
                wins, runs = tallies.get(trial.candidate, (0, 0))
                tallies[trial.candidate] = (wins + (trial.outcome == Outcome.SUCCESS), runs + 1)
        return tallies
