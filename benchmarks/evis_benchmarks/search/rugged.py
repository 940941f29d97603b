"""Generated problems that break the search's assumptions: they are rough, split or flat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit

from evis_benchmarks.search.cases import Case, draw_history
from evis_benchmarks.search.generated import TARGETS, unit_cube
from evis_search import Space
from evis_search.history import Floats
from evis_workers.runners.recordings import FAILED, SUCCEEDED

# (contexts, K) success rates at (K, d) candidates.
Rates = Callable[[Floats, int, np.random.Generator], Floats]


@dataclass(frozen=True)
class Tabulated:
    """Every context has the same candidates, and history is 48 single runs of them in each."""

    space: Space
    rates: Rates
    contexts: int = 12
    targets: int = TARGETS

    def __call__(self, draw: int, rng: np.random.Generator) -> Iterator[Case]:
        pool = self.space.candidates
        rates = self.rates(pool, self.contexts + self.targets, rng)
        chances = np.zeros((*rates.shape, FAILED + 1))
        chances[..., SUCCEEDED], chances[..., FAILED] = rates, 1 - rates
        contexts = np.repeat(np.arange(self.contexts), 48)
        poses = rng.integers(len(pool), size=len(contexts))
        history = draw_history(pool[poses], contexts, chances[contexts, poses], rng)
        for target in range(self.contexts, len(rates)):
            yield Case(draw, f"{draw}.{target}", target, self.space, history, {}, chances[target])


def _speckled(points: Floats, contexts: int, rng: np.random.Generator) -> Floats:
    """A cell always works or never does. From 2% to 50% do, more often near one place."""
    centres = rng.uniform(0.25, 0.75, 2) + 0.08 * rng.standard_normal((contexts, 1, 2))
    merit = -8 * np.abs(points - centres).sum(axis=2) + rng.logistic(size=(contexts, len(points)))
    shares = np.exp(rng.uniform(np.log(0.02), np.log(0.5), (contexts, 1)))
    return np.asarray(merit.argsort(axis=1).argsort(axis=1) >= (1 - shares) * len(points), float)


def _slab(points: Floats, contexts: int, rng: np.random.Generator) -> Floats:
    """It works between two tilted planes, but not in a box that each context cuts out."""
    normal = rng.standard_normal(points.shape[1])
    height = (points @ normal).argsort().argsort() / len(points)
    widths = rng.uniform(0.04, 0.16, (contexts, 1))
    inside = np.abs(height - rng.uniform(0.1, 0.9)) < widths
    cut_out = (np.abs(points - rng.random((contexts, 1, points.shape[1]))) < 0.4).all(axis=2)
    return np.where(inside & ~cut_out, rng.beta(6, 0.6, inside.shape), 0.03)


def _two_kinds(points: Floats, contexts: int, rng: np.random.Generator) -> Floats:
    """A third of the contexts work in a box of their own, and no feature says which they are."""
    centres = rng.uniform(0.1, 0.9, (2, 1, points.shape[1]))
    distances = np.abs(points - centres).max(axis=2)
    inside = distances < np.quantile(distances, 0.1, axis=1, keepdims=True)
    kinds = (rng.random(contexts) < 1 / 3).astype(int)
    return np.where(inside[kinds], rng.beta(5, 0.5, (contexts, len(points))), 0.02)


def _hovering(points: Floats, contexts: int, rng: np.random.Generator) -> Floats:
    """Over much of the space it works about 7 times in 10. Few poses are reliable."""
    distances = np.linalg.norm(points - rng.uniform(0.2, 0.8, points.shape[1]), axis=1)
    plateau = expit((np.quantile(distances, 0.35) - distances) / 0.03)
    return np.asarray(plateau * rng.beta(14, 6, (contexts, len(points))))


_CUBE = unit_cube(3, None)
_GRID = Space(
    [{"name": name, "low": 0, "high": 1} for name in "xy"],
    np.array([*product(np.linspace(0, 1, 11), repeat=2)]),
)
RUGGED = {
    "speckled-grid": Tabulated(_GRID, _speckled, contexts=8),
    "slab": Tabulated(_CUBE, _slab),
    "two-kinds": Tabulated(_CUBE, _two_kinds),
    "hovering": Tabulated(_CUBE, _hovering),
}
