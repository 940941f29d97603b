"""The accounts of the target that `evis-bayes` weighs against each other."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from evis_search.bayes.counts import Counts, Rollouts
from evis_search.bayes.kernel import Kernel, usual_lengths
from evis_search.bayes.scales import learn_scales, settled_length
from evis_search.bayes.surface import Surface, fit_surface
from evis_search.bayes.transfer import similarity
from evis_search.history import Floats, standardise

_SITES = 640
_QUICK_TO_FIT, _RECENT_SITES = 400, 160
# Prior odds, against history as learned: that the target strays twice as far as history's
# contexts do, and that history is no guide to it.
_LOOSE_ODDS, _UNGUIDED_ODDS = 0.1, 0.2
# Validation fits the typical context, and a search is decided by the awkward ones.
_CAUTION = 1.2
# With no history: the share of rollouts that succeed, and how much the latent value changes from
# the middle of the space to its corners if the skill prefers the middle, or the rim.
_BASE_RATE, _SLOPES = 0.28, (-3.0, 2.0)


@dataclass(frozen=True, eq=False)
class Member:
    """The target's latent value is ``gain`` times a surface plus ``straying`` times a deviation."""

    name: str
    weight: float
    mean: Floats
    deviation: Kernel
    surface: Surface | None = None
    gain: float = 0.0
    straying: float = 1.0


def from_history(rollouts: Rollouts, features: Floats, target: int, points: Floats) -> list[Member]:
    """Members built on the other contexts' rollouts, or on the target's if there are no others."""
    if not len(rollouts):
        return []
    scales = learn_scales(rollouts, features)
    kernel, transfer = scales.kernel, scales.transfer

    def member(name: str, weight: float, surface: Surface, straying: float) -> Member:
        deviation, straying = transfer.deviation, _CAUTION * straying
        # The surface averages over contexts. This gain keeps that average under the deviation.
        gain = float(np.sqrt(1 + straying**2 * deviation.variance(points[:1])[0]))
        return Member(name, weight, gain * surface.mean, deviation, surface, gain, straying)

    foreign = rollouts.contexts != target
    if not foreign.any():
        counts = Counts.of(rollouts, _SITES)
        own = fit_surface(kernel, counts.sites, counts.by_site(np.ones(1)), points)
        return [member("this context's history", 1.0, own, 0.25)]

    rollouts = rollouts.select(foreign)
    pooled = _pooled(kernel, rollouts, points)
    loose = member("history, loosely", _LOOSE_ODDS, pooled, 2.0)
    used = np.union1d(rollouts.contexts, [target])
    row = int(np.searchsorted(used, target))
    telling = features[used][:, list(transfer.features)]
    if transfer.retrieval <= 0.5 or not np.isfinite(telling[row]).any():
        return [member("history", 1.0, pooled, 1.0), loose]

    counts = Counts.of(rollouts, _SITES)
    alike = similarity(standardise(telling, np.delete(telling, row, axis=0)), row)
    weight = counts.weight * alike[np.searchsorted(used, counts.context)]
    similar = fit_surface(kernel, counts.sites, counts.by_site(weight), points)
    share = min(transfer.retrieval, 0.9)
    return [
        member("history", 1 - share, pooled, 1.0),
        member("similar contexts", share, similar, 0.7),
        loose,
    ]


def _pooled(kernel: Kernel, rollouts: Rollouts, points: Floats) -> Surface:
    """History that grows by a few searches reuses the surface of its settled part."""
    settled = settled_length(len(rollouts))
    if _QUICK_TO_FIT < settled < len(rollouts):
        recent = Counts.of(rollouts.select(slice(settled, None)), _SITES)
        if len(recent.sites) <= _RECENT_SITES:
            counts = Counts.of(rollouts.select(slice(settled)), _SITES)
            surface = fit_surface(kernel, counts.sites, counts.by_site(counts.weight), points)
            return surface.extended(recent.sites, recent.by_site(recent.weight))
    counts = Counts.of(rollouts, _SITES)
    return fit_surface(kernel, counts.sites, counts.by_site(counts.weight), points)


def without_history(points: Floats, stages: int) -> list[Member]:
    """Success comes in patches, more of them in the middle of the space or more at its rim."""
    kernel = Kernel(0.7 * usual_lengths(points.shape[1]), level=0.8, smooth=2.0, rough=0.4)
    level = ndtri(_BASE_RATE ** (1 / stages)) * np.sqrt(1 + kernel.variance(points))
    outward = np.minimum((2 * points - 1) ** 2, 1).mean(axis=1)
    weight = _UNGUIDED_ODDS / len(_SLOPES)
    return [
        Member("exploring", weight, level + slope * (outward - outward.mean()), kernel)
        for slope in _SLOPES
    ]
