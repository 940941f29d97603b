"""Optuna's samplers as search methods: they choose what to discover, and EVIS qualifies it."""

from functools import lru_cache

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution

from evis_search import History, Outcome, Prior, Proposal
from evis_search.evidence import Evidence
from evis_search.history import Floats, Mask
from evis_search.methods.sites import group_into_sites
from evis_search.prior import best_of

# Optuna's default of 10 random trials would use up most of these budgets.
_STARTUP_TRIALS = 3
# Infeasible poses are free, so a sampler is asked again only after this many in a row.
_INFEASIBLE_RUN = 3
# History is given as the success rates of at most this many poses, or groups of nearby ones.
_SITES = {"gp": 256, "tpe": 160}
# A pose run in the target is given this many times, so that it is not lost among history's.
_EMPHASIS = 4

Observations = tuple[tuple[tuple[float, ...], float], ...]


class OptunaPrior(Prior):
    """Maximises success over the cube, and runs the untested candidate nearest each suggestion.

    It is told of infeasible starts in the target as zeros, and misses far more if it is not.
    """

    def __init__(
        self, sampler: str, draw: int, history: History, candidates: Floats, _: int
    ) -> None:
        super().__init__(candidates)
        self._sampler, self._draw = sampler, draw
        history = history.executed()
        won = (history.outcomes == Outcome.SUCCESS).astype(float)
        points, site_of = group_into_sites(history.points, won, _SITES[sampler])
        rates = np.bincount(site_of, won) / np.bincount(site_of)
        self._past = tuple(zip(map(tuple, points.tolist()), rates.tolist(), strict=True))

    def discover(self, evidence: Evidence, allowed: Mask) -> Proposal:
        rates = {k: wins / runs for k, (wins, runs) in evidence.tallies().items()}
        blocked = [k for k in evidence.discoveries if k in evidence.infeasible]
        rates |= dict.fromkeys(blocked[: len(blocked) - len(blocked) % _INFEASIBLE_RUN], 0.0)
        seen = tuple((tuple(self.candidates[k].tolist()), rate) for k, rate in rates.items())
        # With history, a draw's searches share a seed, and so the cost of their first suggestion.
        seed = (self._draw if self._past else evidence.plan.seed, len(seen))
        told = self._past + seen * (_EMPHASIS if self._past else 1)
        point = _suggest(self._sampler, self.candidates.shape[1], told, seed)
        distances = ((self.candidates - point) ** 2).sum(axis=1)
        return Proposal(best_of(-distances, evidence.least_tried(allowed)), "discovery", "Optuna")


@lru_cache(maxsize=256)
def _suggest(sampler: str, dimensions: int, seen: Observations, seed: tuple[int, int]) -> Floats:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, BaseDistribution] = {
        f"x{axis}": FloatDistribution(0.0, 1.0) for axis in range(dimensions)
    }
    kind = optuna.samplers.GPSampler if sampler == "gp" else optuna.samplers.TPESampler
    state = int(np.random.SeedSequence(seed).generate_state(1)[0])
    study = optuna.create_study(
        direction="maximize", sampler=kind(seed=state, n_startup_trials=_STARTUP_TRIALS)
    )
    study.add_trials(
        optuna.trial.create_trial(
            params={name: min(max(x, 0.0), 1.0) for name, x in zip(space, point, strict=True)},
            distributions=space,
            value=value,
        )
        for point, value in seen
    )
    suggested = study.ask(space).params
    return np.array([suggested[name] for name in space])
