"""`evis-bayes`: tries whichever candidate makes a reliable answer likeliest."""

from collections.abc import Sequence

import numpy as np

from evis_search.errors import SearchError
from evis_search.evidence import Evidence, Trial
from evis_search.history import Floats, History, Mask, Outcome
from evis_search.methods.bayes.acquisition import Acquisition, new_attempts, stopping_times
from evis_search.methods.bayes.likelihood import RATES
from evis_search.methods.bayes.settings import SETTINGS, Settings
from evis_search.methods.bayes.stages import TaskModel, TaskPosterior
from evis_search.methods.sobol import next_in_sequence
from evis_search.prior import Prior, Proposal

# Candidates times stages. A model of this size takes up to a gigabyte.
LARGEST = 2**17
_SHORTLIST = 12
# The best few of the shortlist stand for what could be tried later.
_ALTERNATIVES = 4


class BayesPrior(Prior):
    def __init__(
        self, history: History, candidates: Floats, stages: int, settings: Settings = SETTINGS
    ) -> None:
        if len(candidates) * stages > LARGEST:
            raise SearchError(
                f"{len(candidates):,} candidates times {stages} stages is over the limit of "
                f"{LARGEST:,} for evis-bayes. Give at most {LARGEST // stages:,} candidates, or "
                "choose the method evis."
            )
        self._model = TaskModel(history.executed(), candidates, stages, settings)
        self._sobol_bonus = settings.sobol_bonus
        super().__init__(candidates, self._model.before.from_history().expected())

    def most_bytes(self) -> int:
        return super().most_bytes() + self._model.room_to_grow

    def discover(self, evidence: Evidence, allowed: Mask) -> Proposal:
        return self.choose(evidence, (), allowed)

    def choose(self, evidence: Evidence, qualifiable: Sequence[int], allowed: Mask) -> Proposal:
        posterior, forgotten = self._posterior(evidence)
        last = evidence.judged[-1] if evidence.judged else None
        current = last.candidate if last and last.candidate in qualifiable else None
        if last and current is not None and last.outcome == Outcome.SUCCESS:
            masses = _masses(posterior, evidence, [current])
            return _proposal(evidence, current, masses[0], "qualifying")

        if allowed.any():
            # With nothing to go on, many candidates tie.
            even = next_in_sequence(self.candidates, evidence, allowed)
            posterior = posterior.favouring(even, self._sobol_bonus)
        score = posterior.score()
        remembered = allowed.copy()
        remembered[forgotten] = False
        pool = np.flatnonzero(remembered if remembered.any() else allowed)
        fresh = pool[np.argsort(-score[pool], kind="stable")[:_SHORTLIST]].tolist()
        options = [*fresh, *qualifiable]
        masses = _masses(posterior, evidence, options)
        best = int(_values(evidence, masses, qualifiable).argmax())
        why = "qualifying"
        if best < len(fresh):
            why = self._model.likeliest_component(posterior)
            why += "" if current is None else ", leaving a doubtful pose"
        return _proposal(evidence, options[best], masses[best], why)

    def committed_trials(self, evidence: Evidence, candidate: int) -> int:
        """One at a time while a failure could make another candidate the better bet."""
        others = len({*evidence.provisional, *evidence.infeasible}) < evidence.size
        if len(evidence.qualifiable()) > 1 or (others and evidence.can_begin(evidence.left - 2)):
            return 1
        return super().committed_trials(evidence, candidate)

    def best_guess(self, evidence: Evidence) -> int | None:
        posterior, forgotten = self._posterior(evidence)
        expected = posterior.expected()
        expected[forgotten] = 0.0
        expected[list(evidence.infeasible)] = -1.0
        return int(expected.argmax()) if expected.max() >= 0 else None

    def _posterior(self, evidence: Evidence) -> tuple[TaskPosterior, list[int]]:
        # One more discovery in a round is of use only if the others fail.
        failed = [Trial(each, "discovery", Outcome.FAILURE) for each in evidence.this_round]
        return self._model.after([*evidence.judged, *failed])


def _masses(posterior: TaskPosterior, evidence: Evidence, options: list[int]) -> Floats:
    masses = posterior.masses(options)
    # A parking failure counts against that pose, and says nothing of the skill elsewhere.
    for trial in evidence.judged:
        if trial.outcome == Outcome.INFEASIBLE and trial.candidate in options:
            row = masses[options.index(trial.candidate)]
            row *= (1 - RATES) / (row @ (1 - RATES))
    return masses


def _values(evidence: Evidence, masses: Floats, qualifiable: Sequence[int]) -> Floats:
    """Each option's acquisition value: first the new candidates, then those under qualification."""
    fresh = len(masses) - len(qualifiable)
    attempts = [evidence.attempt(candidate) for candidate in qualifiable]
    boundary = None
    if evidence.plan.rule:
        boundary = (evidence.new_attempt(evidence.left - 1) if fresh else attempts[0]).boundary
    strategies = new_attempts(boundary)
    typical = masses[: min(fresh, _ALTERNATIVES)].mean(axis=0) if fresh else np.zeros(len(RATES))
    acquisition = Acquisition(typical, strategies, evidence.left, evidence.plan)
    values: Floats = np.max([masses @ acquisition.value(each) for each in strategies], axis=0)
    for row, attempt in enumerate(attempts, fresh):
        rest = stopping_times(attempt.boundary, attempt.successes, attempt.failures)
        values[row] = masses[row] @ acquisition.value(rest)
    return values


def _proposal(evidence: Evidence, candidate: int, masses: Floats, why: str) -> Proposal:
    reliable = evidence.plan.reliable
    return Proposal(
        candidate,
        "qualification" if candidate in evidence.provisional else "discovery",
        f"{why}: P(rate >= {reliable:g}) = {masses[reliable <= RATES].sum():.2f}",
        float(masses @ RATES),
    )
