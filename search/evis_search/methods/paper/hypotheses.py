"""Kernel-smoothed predictors of success, and the order in which their best candidates are tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy.stats import rankdata

from evis_search.features import feature_distances, standardise
from evis_search.history import Floats, History, Ints, Mask, Outcome
from evis_search.methods.sites import group_into_sites, squared_distances

_POOLED, _RETRIEVED, _SPECIFIC = "pooled", "retrieval-weighted", "context-specific"
_SITES = 1024
_BANDWIDTHS = (0.03, 0.045, 0.07, 0.1, 0.15, 0.22)
_VALIDATION_SITES = 128
# With more contexts than this, only the most relevant get a predictor or are held out.
_CONTEXTS = 256
# Each predictor is pulled toward its own mean rate as if by this many rollouts.
_SHRINKAGE = 1.0


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One prediction of where the skill works.

    Attributes:
        name: The predictor and its signal.
        scores: (H, K), a row for each predictor of this kind, the most relevant first.
    """

    name: str
    scores: Floats


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Every hypothesis that history supports, the pooled whole-task one first."""

    kinds: Sequence[Hypothesis]
    bandwidth: float
    expected: Floats | None


def percentile_ranks(scores: Floats) -> Floats:
    """Each score's rank in (0, 1) within its row. Ties share their mean rank."""
    return np.asarray((rankdata(scores, axis=1) - 0.5) / scores.shape[1])


def interleave(hypotheses: Sequence[Hypothesis]) -> list[tuple[int, str]]:
    """Every candidate once, with its proposer: each kind in turn names its best one left."""
    if not hypotheses:
        return []
    taken: dict[int, str] = {}

    def ranking(scores: Floats) -> Iterator[int]:
        yield from (k for k in np.argsort(-scores, kind="stable").tolist() if k not in taken)

    turns = cycle([(h.name, cycle([ranking(row) for row in h.scores])) for h in hypotheses])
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
    counts = _Counter(history, site_of, len(sites))
    wins, runs = counts(succeeded), counts(np.ones_like(succeeded))
    signals = {"whole task": (wins, runs)}
    if stages > 1:
        handed_off = counts(succeeded | (history.stages_completed >= 1))
        signals["continuation"] = (wins, handed_off)
        signals["first stage"] = (handed_off, counts(succeeded | (history.stages_completed >= 0)))

    bandwidth = _choose_bandwidth(sites, wins, runs, spread)
    distances = squared_distances(sites, candidates)
    kernels = dict.fromkeys((_POOLED, _RETRIEVED), np.exp(-0.5 * distances / bandwidth**2))
    # One context has a C-th of the rollouts, so it is smoothed more, by the usual power law.
    wider = bandwidth * counts.contexts ** (1 / (4 + candidates.shape[1]))
    kernels[_SPECIFIC] = np.exp(-0.5 * distances / wider**2)

    hypotheses = []
    for signal, (yes, of) in signals.items():
        for kind, kernel in kernels.items():
            # With no success there is no best candidate, unless it is wherever nothing has failed.
            informed = (yes if yes[_POOLED].any() else of)[kind].any(axis=1)
            if informed.any():
                scores = _smooth(yes[kind][informed], of[kind][informed], kernel)
                label = f"{kind}, {signal}" if stages > 1 else kind
                hypotheses.append(Hypothesis(f"history: {label}", scores))
    return Hypotheses(hypotheses, bandwidth, hypotheses[0].scores[0])


class _Counter:
    """Counts rollouts by site as each kind of predictor sees them: (predictors, sites)."""

    def __init__(self, history: History, site_of: Ints, sites: int) -> None:
        self._site_of, self._sites = site_of, sites
        used, context_of = np.unique(history.contexts, return_inverse=True)
        self.contexts = len(used)
        features = standardise(history.features, history.features[used])
        distances = feature_distances(features, history.target)[used]
        self._similarity = np.exp(-0.5 * (distances - distances.min()))[context_of]
        wins = np.bincount(context_of, history.outcomes == Outcome.SUCCESS)
        self._relevance = np.argsort(np.lexsort((-wins, distances)))[context_of]

    def __call__(self, rows: Mask) -> dict[str, Floats]:
        sites, kept = self._site_of[rows], min(self.contexts, _CONTEXTS)
        cells = np.minimum(self._relevance[rows], kept) * self._sites + sites
        each = np.bincount(cells, minlength=(kept + 1) * self._sites).reshape(kept + 1, -1)
        retrieved = np.bincount(sites, self._similarity[rows], self._sites)
        return {
            _POOLED: each.sum(axis=0, keepdims=True, dtype=float),
            _RETRIEVED: retrieved[None].astype(float),
            _SPECIFIC: each[:kept].astype(float),
        }


def _smooth(wins: Floats, runs: Floats, kernel: Floats) -> Floats:
    mean = (wins.sum(axis=1, keepdims=True) + 0.5) / (runs.sum(axis=1, keepdims=True) + 1)
    return np.asarray((wins @ kernel + _SHRINKAGE * mean) / (runs @ kernel + _SHRINKAGE))


def _choose_bandwidth(
    sites: Floats, all_wins: dict[str, Floats], all_runs: dict[str, Floats], spread: float
) -> float:
    """The bandwidth with the lowest Brier score when each context is predicted from the others."""
    wins, runs = all_wins[_SPECIFIC], all_runs[_SPECIFIC]
    if len(wins) < 2 or wins.sum() in (0, runs.sum()):
        return 0.1 * spread
    held = slice(None, None, -(-len(sites) // _VALIDATION_SITES))
    distances = squared_distances(sites, sites[held])
    other_wins, other_runs = all_wins[_POOLED] - wins, all_runs[_POOLED] - runs

    def brier(bandwidth: float) -> float:
        predicted = _smooth(other_wins, other_runs, np.exp(-0.5 * distances / bandwidth**2))
        return float((predicted * (runs[:, held] * predicted - 2 * wins[:, held])).sum())

    return min((spread * bandwidth for bandwidth in _BANDWIDTHS), key=brier)
