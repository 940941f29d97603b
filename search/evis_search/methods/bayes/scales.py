"""Everything that `evis-bayes` learns from history, remembered while history grows a little."""

import math
from dataclasses import dataclass

import numpy as np

from evis_search.history import Floats, standardise
from evis_search.memo import Memo
from evis_search.methods.bayes.counts import Counts, Rollouts
from evis_search.methods.bayes.ep import Propagation
from evis_search.methods.bayes.hyperparameters import learn_kernel
from evis_search.methods.bayes.kernel import Kernel
from evis_search.methods.bayes.transfer import Transfer, learn_transfer

_SITES = 320
# Scales are learned again each time history has grown by this factor.
_GROWTH = 2**0.5


@dataclass(frozen=True, eq=False)
class Scales:
    kernel: Kernel
    transfer: Transfer


_memo: Memo[Scales] = Memo(256)


def settled_length(length: int) -> int:
    """The largest power of ``_GROWTH``, rounded, up to ``length``."""
    return round(math.pow(_GROWTH, int(math.log(length, _GROWTH) + 1e-9)))


def learn_scales(rollouts: Rollouts, features: Floats) -> Scales:
    """Scales from the first :func:`settled_length` rollouts.

    The result depends on that prefix alone, so remembering it changes no search.
    """
    prefix = rollouts.select(slice(settled_length(len(rollouts))))
    # Number contexts by first appearance, since callers number them as they please.
    used, first, context_of = np.unique(prefix.contexts, return_index=True, return_inverse=True)
    order = np.argsort(first)
    prefix = Rollouts(prefix.points, np.argsort(order)[context_of], prefix.results)
    features = features[used[order]]
    inputs = (prefix.points, prefix.contexts, prefix.results, features)
    return _memo.get(lambda: _learn(prefix, standardise(features, features)), *inputs)


def _learn(rollouts: Rollouts, features: Floats) -> Scales:
    counts = Counts.of(rollouts, _SITES)
    propagation = Propagation(counts.by_site(counts.weight))
    kernel = learn_kernel(counts.sites, propagation)
    propagation.converge(kernel(counts.sites, counts.sites))
    return Scales(kernel, learn_transfer(kernel, counts, propagation, features))
