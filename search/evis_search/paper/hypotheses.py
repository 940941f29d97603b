"""Kernel-smoothed predictors of success, and the order in which their favourites are tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from evis_search.geometry import group_into_sites, squared_distances
from evis_search.history import Floats, History, Outcome, feature_distances, standardise

_SITES = 1024
_BANDWIDTHS = (0.03, 0.045, 0.07, 0.1, 0.15, 0.22)
_VALIDATION_SITES = 128
# With more contexts than this, only the most relevant get a predictor or are held out.
_CONTEXTS = 256
# Each predictor is pulled toward its own mean rate as if by this many rollouts.
_SHRINKAGE = 1.0


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One view of where the skill works.

    Attributes:
        name: The predictor and its signal.
        scores: (H, K), a row for each predictor of this kind, the most relevant first.
    """

    name: str
    scores: Floats


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Every hypothesis that history supports, the pooled whole-task one first."""

    members: Sequence[Hypothesis]
    bandwidth: float
    expected: Floats | None


def percentile_ranks(scores: Floats) -> Floats:
    """Each score's rank in (0, 1) within its row. Ties share their mean rank."""
    ranks = np.empty(scores.shape)
    for row, values in zip(ranks, scores, strict=True):
        _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
        row[:] = (np.cumsum(sizes) - sizes / 2)[group]
    return ranks / scores.shape[1]


def interleave(hypotheses: Sequence[Hypothesis]) -> list[tuple[int, str]]:
    """Every candidate once, with its proposer: each kind in turn names its best one left."""
    if not hypotheses:
        return []
    taken: dict[int, str] = {}

    def favourites(scores: Floats) -> Iterator[int]:
        yield from (k for k in np.argsort(-scores, kind="stable").tolist() if k not in taken)

    turns = cycle([(h.name, cycle([favourites(row) for row in h.scores])) for h in hypotheses])
    while len(taken) < hypotheses[0].scores.shape[1]:
        name, predictors = next(turns)
        taken[next(next(predictors))] = name
    return list(taken.items())


def fit_hypotheses(history: History, candidates: Floats, stages: int) -> Hypotheses:
    history = history.executed()
    spread = np.sqrt(candidates.shape[1])
    if not len(history):
        return Hypotheses((), 0.1 * spread, None)
    succeeded = history.outcomes == Outcome.SUCCESS
    sites, site_of = group_into_sites(history.points, succeeded.astype(float), _SITES)
    used, context_of = np.unique(history.contexts, return_inverse=True)
    cell_of = context_of * len(sites) + site_of

    def counts(rows: np.ndarray) -> Floats:
        cells = np.bincount(cell_of[rows], minlength=len(used) * len(sites))
        return cells.reshape(len(used), len(sites)).astype(float)

    wins, runs = counts(succeeded), counts(np.ones_like(succeeded))
    signals = {"whole task": (wins, runs)}
    if stages > 1:
        handed_off = counts(succeeded | (history.stages_completed >= 1))
        signals["continuation"] = (wins, handed_off)
        signals["first stage"] = (handed_off, counts(succeeded | (history.stages_completed >= 0)))

    bandwidth = _choose_bandwidth(sites, wins, runs, spread)
    distances = squared_distances(sites, candidates)
    pooled_kernel = np.exp(-0.5 * distances / bandwidth**2)
    # One context has a C-th of the rollouts, so it is smoothed more, by the usual power law.
    wider = bandwidth * len(used) ** (1 / (4 + candidates.shape[1]))
    context_kernel = np.exp(-0.5 * distances / wider**2)
    features = standardise(history.features, history.features[used])
    similarity = np.exp(-0.5 * np.minimum(feature_distances(features, history.target)[used], 100))
    by_relevance = np.lexsort((-wins.sum(axis=1), -similarity))[:_CONTEXTS]
    everyone, retrieved = np.ones((1, len(used))), similarity[None] / similarity.max()

    members = []
    for signal, (yes, of) in signals.items():
        for name, weighted_yes, weighted_of, kernel in (
            ("pooled", everyone @ yes, everyone @ of, pooled_kernel),
            ("retrieval-weighted", retrieved @ yes, retrieved @ of, pooled_kernel),
            ("context-specific", yes[by_relevance], of[by_relevance], context_kernel),
        ):
            # With no success there is no favourite, unless it is wherever nothing has failed.
            informed = (weighted_yes if yes.any() else weighted_of).any(axis=1)
            if informed.any():
                scores = _smooth(weighted_yes[informed], weighted_of[informed], kernel)
                label = f"{name}, {signal}" if stages > 1 else name
                members.append(Hypothesis(f"history: {label}", scores))
    return Hypotheses(members, bandwidth, members[0].scores[0])


def _smooth(wins: Floats, runs: Floats, kernel: Floats) -> Floats:
    mean = (wins.sum(axis=1, keepdims=True) + 0.5) / (runs.sum(axis=1, keepdims=True) + 1)
    return np.asarray((wins @ kernel + _SHRINKAGE * mean) / (runs @ kernel + _SHRINKAGE))


def _choose_bandwidth(sites: Floats, wins: Floats, runs: Floats, spread: float) -> float:
    """The bandwidth with the lowest Brier score when each context is predicted from the others."""
    if len(wins) < 2 or wins.sum() in (0, runs.sum()):
        return 0.1 * spread
    held = slice(None, None, -(-len(sites) // _VALIDATION_SITES))
    distances = squared_distances(sites, sites[held])
    other_wins = wins.sum(axis=0) - wins[:_CONTEXTS]
    other_runs = runs.sum(axis=0) - runs[:_CONTEXTS]
    wins, runs = wins[:_CONTEXTS], runs[:_CONTEXTS]

    def brier(bandwidth: float) -> float:
        predicted = _smooth(other_wins, other_runs, np.exp(-0.5 * distances / bandwidth**2))
        return float((predicted * (runs[:, held] * predicted - 2 * wins[:, held])).sum())

    return min((spread * bandwidth for bandwidth in _BANDWIDTHS), key=brier)
