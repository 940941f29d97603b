"""Candidate sets, distances, and the grouping of many rollouts into few sites."""

from functools import lru_cache

import numpy as np

from evis_search.errors import SearchError
from evis_search.history import Floats, Ints

_CHUNK = 2048


def default_candidate_count(dimensions: int) -> int:
    """64 in one dimension, doubling with each further one up to 2,048."""
    return 1 << min(5 + dimensions, 11)


def sobol_points(count: int, dimensions: int, seed: int = 0) -> Floats:
    """The first ``count`` points of a scrambled Sobol sequence in the unit cube."""
    if count < 0 or dimensions < 1:
        raise SearchError(f"Cannot draw {count} points in {dimensions} dimensions.")
    return _sobol_block(max(count - 1, 0).bit_length(), dimensions, seed)[:count].copy()


def shifted_sobol_point(index: int, dimensions: int, seed: int) -> Floats:
    """One point of a Sobol sequence under a seeded digital shift, which keeps its balance."""
    point = _sobol_block(max(index.bit_length(), 8), dimensions, 0)[index]
    shift = np.random.default_rng(seed % 2**64).integers(2**30, size=dimensions)
    return np.asarray(((point * 2**30).astype(np.int64) ^ shift) / 2**30)


@lru_cache(maxsize=16)
def _sobol_block(power: int, dimensions: int, seed: int) -> Floats:
    from scipy.stats import qmc  # Takes half a second, so only those who need it pay.

    return qmc.Sobol(dimensions, rng=seed % 2**64).random_base2(power)


def squared_distances(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)) squared Euclidean distances."""
    distances: Floats = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    np.maximum(distances, 0, out=distances)
    return distances


def nearest(points: Floats, anchors: Floats) -> Ints:
    """The index of each point's nearest anchor, in bounded memory."""
    lifted = np.vstack([anchors.T, -0.5 * (anchors**2).sum(axis=1)]).astype(np.float32)
    padded = np.column_stack([points, np.ones(len(points))]).astype(np.float32)
    chunks = range(0, len(points), _CHUNK)
    return np.concatenate([(padded[at : at + _CHUNK] @ lifted).argmax(axis=1) for at in chunks])


def group_into_sites(points: Floats, successes: Floats, limit: int) -> tuple[Floats, Ints]:
    """At most ``limit`` sites that stand for the points, and each point's site.

    Equal points share a site. Past the limit neighbours do too, and sites are packed most
    densely where rollouts succeed, since that is where a search needs detail.
    """
    rng = np.random.default_rng(0)
    keys = np.zeros(len(points))
    for column, weight in zip(points.T, rng.uniform(1, 2, points.shape[1]), strict=True):
        keys += weight * column.round(9)
    distinct_keys, distinct_of = np.unique(keys, return_inverse=True)
    distinct = np.empty((len(distinct_keys), points.shape[1]))
    distinct[distinct_of] = points
    if len(distinct) <= limit:
        return distinct, distinct_of

    runs, wins = np.bincount(distinct_of), np.bincount(distinct_of, successes)
    coarse_anchors = rng.choice(len(distinct), limit // 4, replace=False)
    coarse = nearest(distinct, distinct[coarse_anchors])
    rate = np.bincount(coarse, wins) / (np.bincount(coarse, runs) + 1)
    interest = ((wins + 2 * rate[coarse]) / (runs + 2)) ** 2
    interest += 0.2 * interest.mean() + 1e-9
    interest[coarse_anchors] = np.inf
    anchors = np.argpartition(rng.exponential(size=len(distinct)) / interest, limit)[:limit]
    site_of = np.unique(nearest(distinct, distinct[anchors]), return_inverse=True)[1]
    totals = np.column_stack([np.bincount(site_of, runs * column) for column in distinct.T])
    return totals / np.bincount(site_of, runs)[:, None], site_of[distinct_of]
