"""Distances, and the grouping of many rollouts into few sites."""

import numpy as np
from scipy.spatial import KDTree

from evis_search.history import Floats, Ints
from evis_search.space import SAME_POSE

_CHUNK = 2048


def squared_distances(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)) squared Euclidean distances."""
    distances: Floats = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    np.maximum(distances, 0, out=distances)
    return distances


def _nearest(points: Floats, anchors: Floats) -> Ints:
    """Each point's nearest anchor. With scikit-learn's, a large fit takes three times as long."""
    lifted = np.vstack([anchors.T, -0.5 * (anchors**2).sum(axis=1)]).astype(np.float32)
    padded = np.column_stack([points, np.ones(len(points))]).astype(np.float32)
    chunks = range(0, len(points), _CHUNK)
    return np.concatenate([(padded[at : at + _CHUNK] @ lifted).argmax(axis=1) for at in chunks])


def candidate_at(points: Floats, candidates: Floats, within: float = SAME_POSE) -> Ints:
    """The candidate that each point is, or -1."""
    gaps, nearest = KDTree(candidates).query(points, p=np.inf, distance_upper_bound=within)
    return np.where(np.isfinite(gaps), nearest, -1)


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
    coarse = _nearest(distinct, distinct[coarse_anchors])
    rate = np.bincount(coarse, wins) / (np.bincount(coarse, runs) + 1)
    interest = ((wins + 2 * rate[coarse]) / (runs + 2)) ** 2
    interest += 0.2 * interest.mean() + 1e-9
    interest[coarse_anchors] = np.inf
    anchors = np.argpartition(rng.exponential(size=len(distinct)) / interest, limit)[:limit]
    site_of = np.unique(_nearest(distinct, distinct[anchors]), return_inverse=True)[1]
    totals = np.column_stack([np.bincount(site_of, runs * column) for column in distinct.T])
    return totals / np.bincount(site_of, runs)[:, None], site_of[distinct_of]
