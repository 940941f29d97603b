"""How rules of qualification compare, and the success rate that an answer under each stands for."""

import math
from functools import lru_cache

from evis_search.qualification import RELIABLE, Adaptive, Certificate, MofN, Rule, lower_bound

CONFIDENCE = 0.95
_USUAL = MofN(5, 6)
# How often 5-of-6 passes a pose that succeeds at exactly RELIABLE.
_USUAL_PASS = RELIABLE**5 * (6 - 5 * RELIABLE)
_STEPS = 20


@lru_cache(maxsize=256)
def standard(rule: Rule) -> float:
    """A certificate's own rate. For m-of-n, the rate that it treats as 5-of-6 treats 0.8.

    That is rounded to a twentieth, and is never above 0.8: only a certificate promises more.
    """
    if isinstance(rule, Certificate):
        return rule.success_rate
    if isinstance(rule, Adaptive):
        return RELIABLE
    rate = lower_bound(rule.m, rule.n, 1 - _USUAL_PASS)
    return min(RELIABLE, max(round(_STEPS * rate), 1) / _STEPS)


@lru_cache(maxsize=256)
def _floor(rule: MofN | Certificate) -> float:
    """The success rate below which the rule passes a pose at most one time in twenty."""
    if isinstance(rule, MofN):
        return lower_bound(rule.m, rule.n, CONFIDENCE)
    longer = math.log1p(-CONFIDENCE) / math.log1p(-rule.confidence)
    return float(rule.success_rate ** max(longer, 1))


def meets(held: Rule, asked: Rule) -> bool:
    """Whether ``held`` is at least as strong as ``asked``. No screen meets a certificate.

    Adaptive qualification asks for up to 5-of-6, and can vouch for only one fresh trial.
    """
    if isinstance(held, Adaptive):
        return isinstance(asked, Adaptive) or meets(MofN(1, 1), asked)
    if isinstance(asked, Adaptive):
        return meets(held, _USUAL)
    if isinstance(asked, Certificate):
        return (
            isinstance(held, Certificate)
            and held.success_rate >= asked.success_rate
            and held.confidence >= asked.confidence
        )
    aims_as_high = isinstance(held, Certificate) or standard(held) >= standard(asked)
    return aims_as_high and _floor(held) >= _floor(asked)


def covering(asked: Rule, held: Rule) -> Rule:
    """``asked`` if it meets ``held``, or else a rule that meets both."""
    if meets(asked, held):
        return asked
    if isinstance(asked, Adaptive) or isinstance(held, Adaptive):
        other = held if isinstance(asked, Adaptive) else asked
        return other if meets(other, _USUAL) else covering(_USUAL, other)
    both = [
        rule
        if isinstance(rule, Certificate)
        else Certificate(math.ceil(1000 * _floor(rule)) / 1000, CONFIDENCE)
        for rule in (asked, held)
    ]
    return Certificate(max(c.success_rate for c in both), max(c.confidence for c in both))
