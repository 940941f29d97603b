"""`evis-bayes`: tries whichever candidate makes a reliable answer likeliest."""

from collections.abc import Sequence

import numpy as np

from evis_search.evidence import Ledger
from evis_search.history import Floats, History, Mask, Outcome
from evis_search.methods.bayes.acquisition import Lookahead, course, fresh_courses
from evis_search.methods.bayes.likelihood import RATES
from evis_search.methods.bayes.stages import Outlook, TaskBelief
from evis_search.prior import Prior
from evis_search.steps import Proposal, Trial

_SHORTLIST = 12
# The best few of the shortlist stand for what could be tried later.
_ALTERNATIVES = 4
# A step's cost grows with the square of the candidates tried, so only the latest inform it.
_LATEST = 48
# With no history many candidates tie. The seed breaks ties, by at most this much latent value.
_TIE_BREAK = 0.15


class BayesPrior(Prior):
    def __init__(self, history: History, candidates: Floats, stages: int) -> None:
        self._belief = TaskBelief(history.executed(), candidates, stages)
        super().__init__(candidates, self._belief.before.from_history().expected())

    def discover(self, ledger: Ledger, allowed: Mask) -> Proposal:
        return self.choose(ledger, (), allowed)

    def choose(self, ledger: Ledger, qualifiable: Sequence[int], allowed: Mask) -> Proposal:
        outlook, forgotten = self._outlook(ledger)
        last = ledger.judged[-1] if ledger.judged else None
        current = last.candidate if last and last.candidate in qualifiable else None
        if last and current is not None and last.outcome == Outcome.SUCCESS:
            return _proposal(ledger, current, _masses(outlook, ledger, [current])[0], "qualifying")

        ties = np.random.default_rng(ledger.plan.seed % 2**64).random(ledger.size) - 0.5
        outlook = outlook.nudged(_TIE_BREAK * ties)
        promise = outlook.promise()
        remembered = allowed.copy()
        remembered[forgotten] = False
        pool = np.flatnonzero(remembered if remembered.any() else allowed)
        fresh = pool[np.argsort(-promise[pool], kind="stable")[:_SHORTLIST]].tolist()
        options = [*fresh, *qualifiable]
        masses = _masses(outlook, ledger, options)
        best = int(_worths(ledger, masses, qualifiable).argmax())
        why = "qualifying"
        if best < len(fresh):
            why = self._belief.likeliest_account(outlook)
            why += "" if current is None else ", leaving a doubtful pose"
        return _proposal(ledger, options[best], masses[best], why)

    def committed_trials(self, ledger: Ledger, candidate: int) -> int:
        """One at a time while a failure could make another candidate the better bet."""
        others = len({*ledger.provisional, *ledger.infeasible}) < ledger.size
        if len(ledger.qualifiable()) > 1 or (others and ledger.can_begin(ledger.left - 2)):
            return 1
        return super().committed_trials(ledger, candidate)

    def best_guess(self, ledger: Ledger) -> int | None:
        outlook, forgotten = self._outlook(ledger)
        expected = outlook.expected()
        expected[forgotten] = 0.0
        expected[list(ledger.infeasible)] = -1.0
        return int(expected.argmax()) if expected.max() >= 0 else None

    def _outlook(self, ledger: Ledger) -> tuple[Outlook, list[int]]:
        """The belief now, and the candidates tried too long ago to be in it."""
        ran = [trial for trial in ledger.judged if trial.outcome != Outcome.INFEASIBLE]
        # One more discovery in a round is of use only if the others fail.
        ran += [Trial(candidate, "discovery", Outcome.FAILURE) for candidate in ledger.this_round]
        if not ran:
            return self._belief.before, []
        candidates, outcomes, completed = np.array(
            [(trial.candidate, trial.outcome, trial.stages_completed) for trial in ran]
        ).T
        latest_first = list(dict.fromkeys(candidates[::-1].tolist()))
        tried = latest_first[:_LATEST][::-1]
        return self._belief.after(tried, candidates, outcomes, completed), latest_first[_LATEST:]


def _masses(outlook: Outlook, ledger: Ledger, options: list[int]) -> Floats:
    masses = outlook.masses(options)
    # A parking failure counts against that pose, and says nothing of the skill elsewhere.
    for trial in ledger.judged:
        if trial.outcome == Outcome.INFEASIBLE and trial.candidate in options:
            row = masses[options.index(trial.candidate)]
            row *= (1 - RATES) / (row @ (1 - RATES))
    return masses


def _worths(ledger: Ledger, masses: Floats, qualifiable: Sequence[int]) -> Floats:
    """What each option is worth: first the new candidates, then those under qualification."""
    fresh = len(masses) - len(qualifiable)
    attempts = [ledger.attempt(candidate) for candidate in qualifiable]
    boundary = None
    if ledger.plan.rule:
        boundary = (ledger.new_attempt(ledger.left - 1) if fresh else attempts[0]).boundary
    courses = fresh_courses(boundary)
    typical = masses[: min(fresh, _ALTERNATIVES)].mean(axis=0) if fresh else np.zeros(len(RATES))
    lookahead = Lookahead(typical, courses, ledger.left, ledger.plan)
    worths: Floats = np.max([masses @ lookahead.worth(each) for each in courses], axis=0)
    for row, attempt in enumerate(attempts, fresh):
        rest = course(attempt.boundary, attempt.successes, attempt.failures)
        worths[row] = masses[row] @ lookahead.worth(rest)
    return worths


def _proposal(ledger: Ledger, candidate: int, masses: Floats, why: str) -> Proposal:
    reliable = ledger.plan.reliable
    return Proposal(
        candidate,
        "qualification" if candidate in ledger.provisional else "discovery",
        f"{why}: P(rate >= {reliable:g}) = {masses[reliable <= RATES].sum():.2f}",
        float(masses @ RATES),
    )
