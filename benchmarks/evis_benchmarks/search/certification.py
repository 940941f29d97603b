"""How often certificates are wrong, and what they cost beside a fixed-size exact test."""

from itertools import count

import numpy as np
from scipy.stats import binom

from evis_benchmarks.search.cases import replay
from evis_benchmarks.search.generated import unit_cube
from evis_search import Certificate, Plan, Study
from evis_search.boundary import Boundary
from evis_search.qualification import default_budget, lower_bound
from evis_workers.runners.recordings import FAILED, SUCCEEDED

RULE = Certificate(0.8, 0.95)
_JUST_UNDER = 0.799
_POWER_AT = 0.95
_RATES = (0.5, 0.7, 0.8, 0.9, _POWER_AT, 0.99)


def wrong_certificates(method: str, budget: int, searches: int, seed: int = 0) -> int:
    """How many whole searches certify a pose, when every pose is just under the threshold."""
    study = Study(unit_cube(2, 64), method=method)
    chances = np.zeros((64, FAILED + 1))
    chances[:, SUCCEEDED], chances[:, FAILED] = _JUST_UNDER, 1 - _JUST_UNDER
    seeds = np.random.default_rng(seed).integers(2**31, size=searches).tolist()
    plans = (Plan(method, budget, RULE, seed=each) for each in seeds)
    return sum(replay(study.restarted(plan), chances).rate is not None for plan in plans)


def fixed_test(error: float, power: float, at_rate: float) -> tuple[int, int]:
    """The fewest trials of an exact binomial test this good, and the successes that pass it."""
    for trials in count(1):
        needed = int(binom.isf(error, trials, RULE.success_rate)) + 1
        if binom.sf(needed - 1, trials, at_rate) >= power:
            break
    return trials, needed


def mean_trials(boundary: Boundary, rate: float, runs: int, rng: np.random.Generator) -> float:
    total = 0
    for _ in range(runs):
        successes = failures = 0
        while not (boundary.accepts(successes, failures) or boundary.rejects(successes, failures)):
            won = rng.random() < rate
            successes, failures = successes + won, failures + (not won)
        total += successes + failures
    return total / runs


def run(searches: int, seed: int) -> dict[str, float]:
    figures = {}
    usual = default_budget(RULE)
    for method, budget in (("sobol", 15), ("sobol", usual), ("evis-bayes", usual), ("sobol", 300)):
        wrong = wrong_certificates(method, budget, searches, seed)
        name = f"certificate.wrong.{method}.b{budget}"
        figures[name] = wrong / searches
        figures[f"{name}.low"] = lower_bound(wrong, searches, 0.975)
        figures[f"{name}.high"] = 1 - lower_bound(searches - wrong, searches, 0.975)

    # Both tests get the first candidate's share of the error budget.
    boundary, spent = RULE.open(1, 0.0, usual - 1)
    power = boundary.acceptance_probability(_POWER_AT)
    trials, needed = fixed_test(spent * (1 - RULE.confidence), power, _POWER_AT)
    figures["certificate.fixed.trials"] = trials
    rng = np.random.default_rng(seed)
    for rate in _RATES:
        figures[f"certificate.trials.{rate}"] = mean_trials(boundary, rate, 5 * searches, rng)
        figures[f"certificate.power.{rate}"] = boundary.acceptance_probability(rate)
        figures[f"certificate.fixed.power.{rate}"] = float(binom.sf(needed - 1, trials, rate))
    return figures
