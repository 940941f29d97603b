"""Generated problems, for what the recordings lack.

A skill works inside a few soft-edged, tilted ellipsoids that move, swell and dim from one context
to the next.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from evis_benchmarks.search.cases import Case, draw_history, numbered
from evis_search import Space, sobol_points
from evis_search.history import Floats, Ints
from evis_search.methods.sites import squared_distances
from evis_search.space import default_candidate_count
from evis_workers.runners.recordings import FAILED, INFEASIBLE, SUCCEEDED

TARGETS = 8


def unit_cube(dimensions: int, candidates: int | None) -> Space:
    axes = [{"name": f"x{axis}", "low": 0, "high": 1} for axis in range(dimensions)]
    return Space(axes, sobol_points(candidates or default_candidate_count(dimensions), dimensions))


@dataclass(frozen=True)
class Family:
    """History's poses are random points, not candidates, unless ``candidates`` is given.

    Attributes:
        share: About this much of the space succeeds more often than not.
        ceiling: The range of a context's best success rate.
        drift: How far the regions move between contexts, as a share of the range.
        explained: How far they move with the one feature that matters, of three.
        elsewhere: The targets' regions have nothing to do with history's.
        retrained: History is of a weaker policy, whose regions lie this share of the range away.
        handoff: Two stages: the first works over much of the space, the second in a small part.
        own: Rollouts of history in the target itself.
    """

    dimensions: int = 3
    contexts: int = 12
    rollouts: int = 48
    share: float = 0.2
    ceiling: tuple[float, float] = (0.88, 1.0)
    drift: float = 0.07
    explained: float = 0.0
    elsewhere: bool = False
    retrained: float = 0.0
    handoff: bool = False
    own: int = 0
    targets: int = TARGETS
    candidates: int | None = None

    def __call__(self, draw: int, rng: np.random.Generator) -> Iterator[Case]:
        count = self.contexts + self.targets
        space = unit_cube(self.dimensions, self.candidates)
        pool = space.candidates
        features = rng.standard_normal((count, 3))
        shares = (0.45, self.share) if self.handoff else (self.share,)
        known = [_Regions(self, share, features, rng) for share in shares]
        truth = [_Regions(self, s, features, rng) for s in shares] if self.elsewhere else known
        if self.retrained:
            known = [regions.earlier(self.retrained, rng) for regions in truth]

        def record(stages: list[_Regions], contexts: Ints) -> dict[str, Any]:
            points: Floats = rng.random((len(contexts), self.dimensions))
            if self.candidates:
                points = pool[rng.integers(len(pool), size=len(contexts))]
            return draw_history(points, contexts, _chances(stages, points, contexts), rng)

        past = record(known, np.repeat(np.arange(self.contexts), self.rollouts))
        named = numbered(features)
        for target in range(self.contexts, count):
            own = record(truth, np.full(self.own, target))
            history = {name: np.concatenate([past[name], own[name]]) for name in past}
            chances = _chances(truth, pool, np.full(len(pool), target))
            yield Case(draw, f"{draw}.{target}", target, space, history, named, chances)


class _Regions:
    """Where one stage works, in every context."""

    def __init__(
        self, family: Family, share: float, features: Floats, rng: np.random.Generator
    ) -> None:
        size, contexts = family.dimensions, len(features)
        self._centres = rng.uniform(0.1, 0.9, (rng.integers(1, 4), size))
        tilt = np.linalg.qr(np.eye(size) + 0.3 * rng.standard_normal((size, size)))[0]
        self._metric = np.exp(0.5 * rng.standard_normal((size, 1))) * tilt
        heading = rng.standard_normal(size)
        self._moves = family.drift * rng.standard_normal((contexts, size))
        self._moves += family.explained * features[:, :1] * heading / np.linalg.norm(heading)
        radius = np.quantile(self._distances(rng.random((2000, size))), share)
        self._radii = radius * np.exp(0.2 / size * rng.standard_normal(contexts))
        self._softness = radius * 0.3 / size
        self._ceilings = rng.uniform(*family.ceiling, contexts)

    def earlier(self, distance: float, rng: np.random.Generator) -> "_Regions":
        weaker, heading = copy(self), rng.standard_normal(self._centres.shape[1])
        weaker._centres = self._centres + distance * heading / np.linalg.norm(heading)
        weaker._ceilings = 0.8 * self._ceilings
        return weaker

    def _distances(self, points: Floats) -> Floats:
        squares = squared_distances(points @ self._metric, self._centres @ self._metric)
        return np.asarray(np.sqrt(squares.min(axis=1)))

    def rates(self, points: Floats, contexts: Ints) -> Floats:
        inside = self._radii[contexts] - self._distances(points - self._moves[contexts])
        return np.asarray(self._ceilings[contexts] * expit(inside / self._softness))


def _chances(stages: list[_Regions], points: Floats, contexts: Ints) -> Floats:
    chances = np.zeros((len(points), FAILED + len(stages)))
    chances[:, SUCCEEDED] = 1.0
    for index, stage in enumerate(stages):
        rates = stage.rates(points, contexts)
        chances[:, FAILED + index] = chances[:, SUCCEEDED] * (1 - rates)
        chances[:, SUCCEEDED] *= rates
    return chances


def half_blocked(draw: int, rng: np.random.Generator) -> Iterator[Case]:
    """Two good regions. Each target has a wall through its floor, with history's best behind it."""
    space, turn = unit_cube(3, None), rng.uniform(0, 2 * np.pi)
    toward_best = np.array([np.cos(turn), np.sin(turn), 0])

    def chances(points: Floats, ceilings: tuple[float, float]) -> Floats:
        centres = 0.5 + 0.3 * np.array([toward_best, -toward_best])
        distances = np.sqrt(squared_distances(points * (1, 1, 0.5), centres * (1, 1, 0.5)))
        rates = (expit((np.array([0.27, 0.2]) - distances) / 0.02) * ceilings).max(axis=1)
        endings = np.zeros((len(points), FAILED + 1))
        endings[:, SUCCEEDED], endings[:, FAILED] = rates, 1 - rates
        return endings

    points, contexts = rng.random((12 * 48, 3)), np.repeat(np.arange(12), 48)
    history = draw_history(points, contexts, chances(points, (0.98, 0.85)), rng)
    for target in range(12, 12 + TARGETS):
        wall = turn + rng.uniform(-0.4, 0.4)
        here = chances(space.candidates, (0.98, 0.95))
        behind = (space.candidates[:, :2] - 0.5) @ (np.cos(wall), np.sin(wall)) > 0
        here[behind] = np.eye(FAILED + 1)[INFEASIBLE]
        yield Case(draw, f"{draw}.{target}", target, space, history, {}, here)


FAMILIES = {
    "history-elsewhere": Family(elsewhere=True),
    "no-history": Family(contexts=0),
    "no-reliable-pose": Family(ceiling=(0.4, 0.7)),
    "middling": Family(ceiling=(0.6, 0.9)),
    "narrow-peaks": Family(share=0.03, drift=0.04),
    "poor-handoff": Family(handoff=True, share=0.3, ceiling=(0.94, 1.0)),
    "telling-features": Family(contexts=30, share=0.1, drift=0.03, explained=0.2),
    "own-history": Family(share=0.1, drift=0.15, own=48),
    "few-candidates": Family(dimensions=2, contexts=4, rollouts=200, share=0.35, candidates=12),
    **{f"dimensions-{size}": Family(dimensions=size, share=0.1) for size in (2, 4, 6, 8)},
    **{f"contexts-{count}": Family(contexts=count, share=0.1) for count in (1, 3, 50, 200)},
}
