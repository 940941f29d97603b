"""One search in the user's own names and units. Notebooks, the service and benchmarks use it."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from evis_search.adaptive import Reliability
from evis_search.errors import SearchError
from evis_search.evidence import Trial
from evis_search.features import Features
from evis_search.floor import Floor
from evis_search.history import Outcome
from evis_search.history import stages_completed as checked_stages
from evis_search.linked import link
from evis_search.methods import DEFAULT_METHOD, Method, fit
from evis_search.methods.sobol import SobolPrior
from evis_search.prior import Prior, Proposal
from evis_search.qualification import MofN, Plan, Rule, Stated, default_budget, rule_of
from evis_search.records import outcome_code, read_history
from evis_search.space import Space
from evis_search.steps import Abstained, Accepted, next_step


@dataclass(frozen=True, kw_only=True)
class Suggestion(Proposal):
    """A rollout to run from ``configuration``. Its ``number`` counts from 0 in the order issued."""

    number: int
    configuration: dict[str, float]


@dataclass(frozen=True)
class Result:
    """How a study ended. Only an accepted one has a configuration and evidence."""

    status: Literal["accepted", "abstained"]
    configuration: dict[str, float] | None = None
    evidence: Accepted | None = None
    reason: str | None = None
    unqualified_best_guess: dict[str, float] | None = None


class Study:
    """Fits ``method`` to history. Then `ask` for rollouts and `tell` how each ended.

    Args:
        space: A task's `space`, or a `Space` that also has its candidates.
        history: Records or a data frame, with `context`, `outcome` or `success`, either a column
            for each dimension or `configuration`, and optionally `stages_completed`.
        context: The one to search. It may have rollouts in history.
        features: Each context's numbers by name, for finding similar contexts.
        learns_from: Other tasks' histories by name. They guide the search, and qualify nothing.
        stages: The task's stages, or how many there are.
        method: Its name, or a function that fits a `Prior`.

    Attributes:
        weights: From 0 to 1, how well each task in ``learns_from`` has predicted this one.
    """

    def __init__(
        self,
        space: Space | Iterable[Any],
        history: Any = (),
        *,
        context: object = None,
        features: Features | None = None,
        learns_from: Mapping[str, Any] | None = None,
        stages: int | Sequence[str] = 1,
        method: str | Method = DEFAULT_METHOD,
        budget: int | None = None,
        qualification: Rule | Stated | None = MofN(5, 6),  # noqa: B008 (frozen)
        parallelism: int = 1,
        seed: int = 0,
        max_infeasible: int | None = None,
    ) -> None:
        rule = qualification if isinstance(qualification, Rule) else rule_of(qualification)
        budget = default_budget(rule) if budget is None else budget
        self._begin(Plan(str(method), budget, rule, parallelism, seed, max_infeasible), ())
        self.space = space if isinstance(space, Space) else Space(space)
        self.stages = stages if isinstance(stages, int) else len(stages)
        if self.stages < 1:
            raise SearchError("A task has at least one stage.")
        linked = learns_from or {}
        tables = [*linked.values(), history]
        past, table = read_history(tables, self.space, str(context), features or {})
        points, candidates, is_angle = self.space.embedded(past.points)
        past = replace(past, points=points)
        self.floor, self.reliability, self._ruled_out, self._first = None, None, [], None
        self.weights: dict[str, float] = {}
        # A site can leave no candidate, and then the search abstains.
        self.prior: Prior = SobolPrior(candidates)
        if not len(candidates):
            return
        own = guide = past
        if linked:
            own = past.select(table == len(linked))
            borrowed = link(past, table, len(linked), candidates)
            guide, self.weights = borrowed.history, dict(zip(linked, borrowed.weights, strict=True))
        self.prior = fit(method, guide, candidates, self.stages)
        if linked and self.prior.expected is not None:
            self._first = borrowed.first
        self.floor = Floor(own, candidates, is_angle)
        self.reliability = Reliability(own, candidates, self.stages)
        self._ruled_out = np.flatnonzero(self.space.repeats | self.floor.blocked).tolist()

    def restarted(self, plan: Plan, trials: Iterable[Trial] = ()) -> Self:
        """Another study that shares this one's fit, and has issued ``trials`` under ``plan``."""
        other = copy(self)
        other._begin(plan, trials)
        return other

    def ask(self) -> Suggestion | None:
        """The next rollout. None once there is a `result`, or while it waits to be told."""
        self._step()
        return self._unasked.popleft() if self._unasked and not self._verdict else None

    def tell(
        self,
        trial: Suggestion,
        outcome: object,
        stages_completed: int | None = None,
        *,
        errors: int = 0,
    ) -> None:
        """Record how a rollout ended: True, False, "success", "failure" or "infeasible".

        ``errors`` are the tries before it that broke off, which bounds count as failures.
        """
        number, code = trial.number, outcome_code(outcome)
        if code < 0:
            raise SearchError(
                f"{outcome!r} is not True, False, 'success', 'failure' or 'infeasible'. "
                "After an error, run the same trial again, and tell its outcome with errors=1."
            )
        if errors < 0:
            raise SearchError(f"errors is a count, and cannot be {errors}.")
        if self.trials[number : number + 1] != [Trial(trial.candidate, trial.purpose, None)]:
            raise SearchError(f"Trial {number} has been told already, or is another study's.")
        try:
            completed = checked_stages(Outcome(code).name.lower(), stages_completed, self.stages)
        except SearchError as error:
            raise SearchError(f"Trial {number} {error}.") from None
        ending = Outcome(code), -1 if completed is None else completed, errors
        self.trials[number] = Trial(trial.candidate, trial.purpose, *ending)
        self._is_current = False

    @property
    def result(self) -> Result | None:
        """None until the study has accepted a configuration or abstained."""
        self._step()
        verdict, named = self._verdict, self.space.configuration
        if isinstance(verdict, Abstained):
            guess = None if verdict.best_guess is None else named(verdict.best_guess)
            return Result("abstained", reason=verdict.reason, unqualified_best_guess=guess)
        return Result("accepted", named(verdict.candidate), verdict) if verdict else None

    def _begin(self, plan: Plan, trials: Iterable[Trial]) -> None:
        self.plan, self.trials, self._is_current = plan, list(trials), False
        self._unasked: deque[Suggestion] = deque()
        self._verdict: Accepted | Abstained | None = None

    def _step(self) -> None:
        if self._is_current:
            return
        known = self.floor, self._ruled_out, self.reliability, self._first
        step = next_step(self.prior, self.plan, self.trials, *known)
        self._verdict, self._is_current = step.verdict, True
        for number, proposal in enumerate(step.issue, len(self.trials)):
            start = self.space.configuration(proposal.candidate)
            self._unasked.append(Suggestion(**vars(proposal), number=number, configuration=start))
            self.trials.append(Trial(proposal.candidate, proposal.purpose, None))
