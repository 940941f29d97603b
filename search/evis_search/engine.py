"""The rules of evidence, held once for every method."""

from collections.abc import Sequence

from evis_search.evidence import Ledger
from evis_search.history import Mask
from evis_search.prior import Prior
from evis_search.qualification import Certificate, Plan, lower_bound
from evis_search.steps import Abstained, Accepted, Proposal, Step, Trial

_STATED_CONFIDENCE = 0.95
_LARGEST_DISCOVERY_ROUND = 32


def next_step(prior: Prior, plan: Plan, trials: Sequence[Trial]) -> Step:
    """What a search does next, given its ``trials`` in the order issued.

    It keeps no state. A step with no verdict leaves at least one trial pending or issued, and
    the order in which results arrive does not change which trials are issued.
    """
    ledger = Ledger(plan, len(prior.candidates), trials)
    if ledger.accepted and not ledger.spends_whole_budget:
        return Step(verdict=_acceptance(ledger))
    if ledger.waiting:
        return Step(_top_up(prior, ledger))
    qualifiable, allowed = ledger.qualifiable(), ledger.discoverable()
    choice = prior.choose(ledger, qualifiable, allowed) if qualifiable or allowed.any() else None
    if choice is None:
        return _finish(prior, ledger)
    if choice.purpose == "discovery":
        return Step(_discovery_round(prior, ledger, choice, allowed))
    count = prior.committed_trials(ledger, choice.candidate)
    if plan.parallelism > 1:
        possible = ledger.attempt(choice.candidate).possible_trials()
        count = max(count, min(plan.parallelism, possible, ledger.left))
    return Step((choice,) * count)


def _top_up(prior: Prior, ledger: Ledger) -> tuple[Proposal, ...]:
    """Trials that have become certain while others are pending.

    These are the trials that a lone worker would be given, so arrival order cannot matter.
    Speculative rounds lack that property, and wait until the whole round is in.
    """
    candidate = ledger.waiting[0].candidate
    same_run = all(
        t.purpose == "qualification" and t.candidate == candidate for t in ledger.waiting
    )
    if ledger.plan.parallelism > 1 or not same_run or candidate not in ledger.qualifiable():
        return ()
    count = prior.committed_trials(ledger, candidate) - len(ledger.waiting)
    return (Proposal(candidate, "qualification", "qualifying a discovery success"),) * count


def _discovery_round(
    prior: Prior, ledger: Ledger, first: Proposal, allowed: Mask
) -> tuple[Proposal, ...]:
    """Up to ``parallelism`` different candidates, leaving the budget to qualify one of them."""
    chosen = [first]
    size = min(ledger.plan.parallelism, _LARGEST_DISCOVERY_ROUND)
    while len(chosen) < size and ledger.can_begin(ledger.left - len(chosen) - 1):
        allowed[chosen[-1].candidate] = False
        ledger.add_to_round(chosen[-1].candidate)
        proposal = prior.discover(ledger, allowed) if allowed.any() else None
        if proposal is None:
            break
        chosen.append(proposal)
    return tuple(chosen)


def _finish(prior: Prior, ledger: Ledger) -> Step:
    if ledger.spends_whole_budget and ledger.left > 0 and ledger.provisional:
        candidate = (ledger.accepted or ledger.provisional)[0]
        return Step((Proposal(candidate, "discovery", "spending the fixed budget"),))
    if ledger.accepted:
        return Step(verdict=_acceptance(ledger))
    return Step(verdict=Abstained(_why_abstain(ledger), prior.best_guess(ledger)))


def _acceptance(ledger: Ledger) -> Accepted:
    rule = ledger.plan.rule
    if rule is None:
        return Accepted(ledger.accepted[0], 0, 0, 0.0, _STATED_CONFIDENCE, certified=False)
    candidate = min(ledger.accepted, key=lambda accepted: ledger.attempts[accepted].failures)
    attempt = ledger.attempts[candidate]
    successes, trials = attempt.successes, attempt.successes + attempt.failures
    if isinstance(rule, Certificate):
        # A fixed-sample bound would ignore the stopping rule and the other candidates tried.
        return Accepted(candidate, successes, trials, rule.success_rate, rule.confidence, True)
    bound = lower_bound(successes, trials, _STATED_CONFIDENCE)
    return Accepted(candidate, successes, trials, bound, _STATED_CONFIDENCE, certified=False)


def _why_abstain(ledger: Ledger) -> str:
    plan = ledger.plan
    if len(ledger.infeasible) == ledger.size:
        return (
            f"All {ledger.size} candidates are infeasible here. "
            "Check the context, or widen the search space."
        )
    used = f"{plan.budget - ledger.left} of {plan.budget} queries"
    if not ledger.provisional:
        return (
            f"No rollout succeeded in {used}, and the rest cannot produce an acceptance. Check "
            "that the skill works in this context, add history, or raise the budget."
        )
    if len({*ledger.provisional, *ledger.infeasible}) == ledger.size and ledger.can_begin(
        ledger.left
    ):
        return (
            f"Every feasible candidate failed {plan.rule}, after {used}. "
            "Add candidates, or ask for less."
        )
    return (
        f"{len(ledger.provisional)} candidate(s) succeeded at least once, but none passed "
        f"{plan.rule} in {used}, and the rest cannot produce an acceptance. "
        "Raise the budget, or search again: these rollouts are now history."
    )
