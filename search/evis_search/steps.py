"""One step of a search: the next rollouts, or the verdict. It is the same for every method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evis_search.adaptive import Reliability
from evis_search.evidence import Evidence, Trial
from evis_search.floor import Floor
from evis_search.history import Mask
from evis_search.prior import Prior, Proposal
from evis_search.qualification import Adaptive, Certificate, Plan, lower_bound

_STATED_CONFIDENCE = 0.95
LARGEST_DISCOVERY_ROUND = 32


@dataclass(frozen=True)
class Accepted:
    """An answer and its evidence, which is the candidate's qualification trials alone.

    Attributes:
        lower_bound: It holds over all the candidates tried, and counts ``errors`` as failures.
        chance_reliable: Under adaptive qualification, the chance that its true success rate is 0.8
            or more. Unlike the bound, it draws on history.
    """

    candidate: int
    successes: int
    trials: int
    lower_bound: float
    confidence: float
    certified: bool
    errors: int = 0
    chance_reliable: float | None = None


@dataclass(frozen=True)
class Abstained:
    """No answer. ``best_guess`` is a candidate that did not qualify."""

    reason: str
    best_guess: int | None


@dataclass(frozen=True)
class Step:
    """Rollouts to add to those pending, or the end of the search. Never both."""

    issue: tuple[Proposal, ...] = ()
    verdict: Accepted | Abstained | None = None


def next_step(
    prior: Prior,
    plan: Plan,
    trials: Sequence[Trial],
    floor: Floor | None = None,
    ruled_out: Sequence[int] = (),
    reliability: Reliability | None = None,
    first: int | None = None,
) -> Step:
    """What a search does next, given its ``trials`` in the order issued.

    It keeps no state. A step with no verdict leaves at least one trial pending or issued, and
    the order in which results arrive does not change which trials are issued.
    Without ``reliability`` an adaptive qualification takes its longest course. ``first`` is a
    candidate to try before the method has a say.
    """
    evidence = Evidence(plan, len(prior.candidates), trials, prior.spends_whole_budget, ruled_out)
    if not (reliability and isinstance(plan.rule, Adaptive)):
        return _step(prior, evidence, floor, first)
    reliability.shorten(evidence)
    step = _step(prior, evidence, floor, first)
    if isinstance(step.verdict, Accepted):
        chance = reliability.chance(evidence, step.verdict.candidate)
        return Step(verdict=replace(step.verdict, chance_reliable=chance))
    return step


def _step(prior: Prior, evidence: Evidence, floor: Floor | None, first: int | None) -> Step:
    plan = evidence.plan
    if evidence.accepted and not evidence.spends_whole_budget:
        return Step(verdict=_acceptance(evidence))
    if evidence.waiting:
        return Step(_top_up(prior, evidence))
    qualifiable, allowed = evidence.qualifiable(), evidence.discoverable()
    if first is not None and not evidence.judged and allowed[first]:
        opening = Proposal(
            first, "discovery", "it worked here for a task that this one learns from"
        )
        return Step(_discovery_round(prior, evidence, opening, allowed))
    if floor:
        allowed = floor.worth_trying(evidence, allowed)
    choice = prior.choose(evidence, qualifiable, allowed) if qualifiable or allowed.any() else None
    if choice is None:
        return _finish(prior, evidence)
    if choice.purpose == "discovery":
        return Step(_discovery_round(prior, evidence, choice, allowed))
    count = prior.committed_trials(evidence, choice.candidate)
    if plan.parallelism > 1:
        possible = evidence.attempt(choice.candidate).possible_trials()
        count = max(count, min(plan.parallelism, possible, evidence.left))
    return Step((choice,) * count)


def _top_up(prior: Prior, evidence: Evidence) -> tuple[Proposal, ...]:
    """Trials that have become certain while others are pending.

    These are the trials that a lone worker would be given, so arrival order cannot matter.
    Speculative rounds lack that property, and wait until the whole round is in.
    """
    candidate = evidence.waiting[0].candidate
    same_run = all(
        t.purpose == "qualification" and t.candidate == candidate for t in evidence.waiting
    )
    if evidence.plan.parallelism > 1 or not same_run or candidate not in evidence.qualifiable():
        return ()
    count = prior.committed_trials(evidence, candidate) - len(evidence.waiting)
    return (Proposal(candidate, "qualification", "qualifying a discovery success"),) * count


def _discovery_round(
    prior: Prior, evidence: Evidence, first: Proposal, allowed: Mask
) -> tuple[Proposal, ...]:
    """Up to ``parallelism`` different candidates, leaving the budget to qualify one of them."""
    chosen = [first]
    size = min(evidence.plan.parallelism, LARGEST_DISCOVERY_ROUND, evidence.drives_left)
    while len(chosen) < size and evidence.can_begin(evidence.left - len(chosen) - 1):
        allowed[chosen[-1].candidate] = False
        evidence.add_to_round(chosen[-1].candidate)
        proposal = prior.discover(evidence, allowed) if allowed.any() else None
        if proposal is None:
            break
        chosen.append(proposal)
    return tuple(chosen)


def _finish(prior: Prior, evidence: Evidence) -> Step:
    if evidence.spends_whole_budget and evidence.left > 0 and evidence.provisional:
        candidate = (evidence.accepted or evidence.provisional)[0]
        return Step((Proposal(candidate, "discovery", "spending the fixed budget"),))
    if evidence.accepted:
        return Step(verdict=_acceptance(evidence))
    return Step(verdict=Abstained(_why_abstain(evidence), prior.best_guess(evidence)))


def _acceptance(evidence: Evidence) -> Accepted:
    rule = evidence.plan.rule
    if rule is None:
        return Accepted(evidence.accepted[0], 0, 0, 0.0, _STATED_CONFIDENCE, certified=False)
    candidate = min(evidence.accepted, key=lambda accepted: evidence.attempts[accepted].failures)
    attempt = evidence.attempts[candidate]
    counts, errors = (candidate, attempt.successes, attempt.trials), attempt.errors
    if isinstance(rule, Certificate):
        # A fixed-sample bound would ignore the stopping rule.
        return Accepted(*counts, rule.success_rate, rule.confidence, certified=True, errors=errors)
    # These stakes sum to the stated risk, however many candidates begin a qualification.
    place = list(evidence.attempts).index(candidate) + 1
    stake = (1 - _STATED_CONFIDENCE) / (place * (place + 1))
    if isinstance(rule, Adaptive):
        # It may stop at any length, with no failure or with one.
        stake /= len(rule.LONGEST.needed)
    bound = lower_bound(attempt.successes, attempt.trials + errors, 1 - stake)
    return Accepted(*counts, bound, _STATED_CONFIDENCE, certified=False, errors=errors)


def _why_abstain(evidence: Evidence) -> str:
    plan = evidence.plan
    if not evidence.size:
        return "Every start is blocked. Check the site, or widen the search space."
    if len(evidence.infeasible) == evidence.size:
        return (
            f"All {evidence.size} candidates are infeasible here. Check the context, or widen the "
            "search space. If the floor has been cleared, say that the context has changed."
        )
    if evidence.drives_left <= 0 and evidence.can_begin(evidence.left - 1):
        return (
            f"The robot could not park at {evidence.failed_to_park} starts, which is the cap on "
            "infeasible attempts. Give the context a site, or raise max_infeasible. Another "
            "search will avoid these starts."
        )
    used = f"{plan.budget - evidence.left} of {plan.budget} queries"
    if isinstance(plan.rule, Adaptive) and not evidence.judged:
        needed = evidence.new_attempt(plan.budget).boundary.needed[0]
        return (
            f"On this task's evidence a start needs {needed} fresh trials, so a budget of "
            f"{plan.budget} cannot produce an acceptance. Set budget to at least {needed + 1}."
        )
    if not evidence.provisional:
        return (
            f"No rollout succeeded in {used}, and the rest cannot produce an acceptance. Check "
            "that the skill works in this context, add history, or raise the budget."
        )
    if len({*evidence.provisional, *evidence.infeasible}) == evidence.size and evidence.can_begin(
        evidence.left
    ):
        return (
            f"Every feasible candidate failed {plan.rule}, after {used}. "
            "Add candidates, or ask for less."
        )
    errors = sum(attempt.errors for attempt in evidence.attempts.values())
    if errors and isinstance(plan.rule, Certificate):
        used += f", with {errors} error(s) counted as failures"
    return (
        f"{len(evidence.provisional)} candidate(s) succeeded at least once, but none passed "
        f"{plan.rule} in {used}, and the rest cannot produce an acceptance. "
        "Raise the budget, or search again: these rollouts are now history."
    )
