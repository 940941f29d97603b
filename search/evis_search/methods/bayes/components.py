"""The two Gaussian process priors for the target: one from history, and one without it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from evis_search.features import standardise
from evis_search.history import Floats
from evis_search.methods.bayes.counts import Counts, Rollouts
from evis_search.methods.bayes.hyperparameters import (
    Hyperparameters,
    learn_hyperparameters,
    prefix_length,
)
from evis_search.methods.bayes.kernel import Kernel, usual_lengths
from evis_search.methods.bayes.settings import Settings
from evis_search.methods.bayes.surface import Surface, fit_surface
from evis_search.methods.bayes.transfer import similarity

# A surface keeps a number for each of its sites and each candidate, at every stage.
_SITES, _CELLS = 640, 2**25
_QUICK_TO_FIT, _RECENT_SITES = 400, 160
# With no history: the share of rollouts that succeed.
_BASE_RATE = 0.25


@dataclass(frozen=True, eq=False)
class Component:
    """The target succeeds at ``Phi(f)``, where f is ``gain`` times a surface plus a deviation."""

    name: str
    mean: Floats
    deviation: Kernel
    surface: Surface | None = None
    gain: float = 0.0

    def variance(self, points: Floats) -> Floats:
        variance = self.deviation.variance(points)
        if self.surface:
            variance += self.gain**2 * self.surface.variance
        return variance

    def covariance(self, points: Floats, at: list[int]) -> Floats:
        """(len(at), points)."""
        covariance = self.deviation(points[at], points)
        if self.surface:
            covariance += self.gain**2 * self.surface.covariance(at)
        return covariance


def from_history(
    rollouts: Rollouts,
    features: Floats,
    target: int,
    points: Floats,
    stages: int,
    settings: Settings,
) -> Component:
    """Built on the other contexts' rollouts, or on the target's if there are no others."""
    sites = min(_SITES, _CELLS // (len(points) * stages))
    learned = learn_hyperparameters(rollouts, features, mirrors=settings.mirror)
    kernel, transfer = learned.kernel, learned.transfer
    foreign = rollouts.contexts != target
    if not foreign.any():
        counts = Counts.of(rollouts, sites)
        own = fit_surface(kernel, counts.sites, counts.by_site(np.ones(1)), points)
        # Sites stand for nearby poses too, so a little doubt remains however often they ran.
        slight = Kernel(kernel.lengths, 0.1, 0.1, 0.1)
        return Component("this context's history", own.mean, slight, own, 1.0)

    rollouts = rollouts.select(foreign)
    similar = settings.retrieval and _similar(learned, rollouts, features, target, points, sites)
    surface = similar or _pooled(kernel, rollouts, points, sites)
    nugget = max(transfer.deviation.nugget, settings.patchiness * kernel.amplitude)
    deviation = replace(transfer.deviation, nugget=nugget)
    # The surface averages over contexts. This gain keeps that average under the deviation.
    gain = float(np.sqrt(1 + deviation.variance(points[:1])[0]))
    name = "similar contexts" if similar else "history"
    return Component(name, gain * surface.mean, deviation, surface, gain)


def _similar(
    learned: Hyperparameters,
    rollouts: Rollouts,
    features: Floats,
    target: int,
    points: Floats,
    sites: int,
) -> Surface | None:
    """The surface of the contexts most like the target, if features are known to help."""
    used = np.union1d(rollouts.contexts, [target])
    row = int(np.searchsorted(used, target))
    informative = features[used][:, list(learned.transfer.features)]
    if learned.transfer.retrieval <= 0.5 or not np.isfinite(informative[row]).any():
        return None
    counts = Counts.of(rollouts, sites)
    alike = similarity(standardise(informative, np.delete(informative, row, axis=0)), row)
    weight = counts.weight * alike[np.searchsorted(used, counts.context)]
    return fit_surface(learned.kernel, counts.sites, counts.by_site(weight), points)


def _pooled(kernel: Kernel, rollouts: Rollouts, points: Floats, sites: int) -> Surface:
    """History that grows by a few searches reuses the surface of its prefix."""
    prefix = prefix_length(len(rollouts))
    if _QUICK_TO_FIT < prefix < len(rollouts):
        recent = Counts.of(rollouts.select(slice(prefix, None)), sites)
        if len(recent.sites) <= _RECENT_SITES:
            counts = Counts.of(rollouts.select(slice(prefix)), sites)
            surface = fit_surface(kernel, counts.sites, counts.by_site(counts.weight), points)
            return surface.extended(recent.sites, recent.by_site(recent.weight))
    counts = Counts.of(rollouts, sites)
    return fit_surface(kernel, counts.sites, counts.by_site(counts.weight), points)


def without_history(points: Floats, stages: int, settings: Settings) -> Component:
    """Success comes in patches, and less often at the very ends of a range."""
    kernel = Kernel(0.8 * usual_lengths(points.shape[1]), bias=0.5, amplitude=2.0, nugget=0.5)
    level = ndtri(_BASE_RATE ** (1 / stages)) * np.sqrt(1 + kernel.variance(points))
    penalty = settings.edge_penalty * (np.minimum(np.abs(2 * points - 1), 1) ** 8).mean(axis=1)
    return Component("exploring", level - penalty + penalty.mean(), kernel)
