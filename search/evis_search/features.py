"""The numbers that describe contexts, and how alike they make two of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from evis_search.errors import SearchError
from evis_search.history import Floats

Features = Mapping[Any, Mapping[Any, float]]


def feature_table(features: Features, contexts: Sequence[str], target: str) -> Floats:
    """(contexts, F), NaN where unknown. A feature that the target lacks is left out."""
    known = {str(context): values for context, values in features.items()}
    if known and target not in known:
        raise SearchError(f"features must include the context that is searched, {target!r}.")
    names = sorted(known.get(target, {}))
    rows = [[known.get(context, {}).get(name) for name in names] for context in contexts]
    try:
        table = np.array(rows, float).reshape(len(contexts), len(names))
    except (TypeError, ValueError) as error:
        raise SearchError(f"Every feature must be a number: {error}") from None
    table[np.isinf(table)] = np.nan
    return table[:, ~np.isnan(table[contexts.index(target)])]


def standardise(features: Floats, reference: Floats) -> Floats:
    """Features in standard deviations of ``reference``; NaN where unknown or never varying."""
    result = np.full(features.shape, np.nan)
    low, high = np.fmin.reduce(reference), np.fmax.reduce(reference)
    if (varies := low < high).any():
        size = np.maximum(-low, high)[varies]  # Dividing first keeps huge values from overflowing.
        scaler = StandardScaler().fit(reference[:, varies] / size)
        result[:, varies] = scaler.transform(features[:, varies] / size).clip(-1e3, 1e3)
    return result


def feature_distances(features: Floats, context: int) -> Floats:
    """(C,) mean squared distances from ``context``, over the standardised features that it has."""
    known = np.isfinite(features[context])
    # An unknown feature is as far off as two contexts are on average.
    gaps = np.nan_to_num((features - features[context])[:, known] ** 2, nan=2.0)
    distances: Floats = gaps.mean(axis=1) if known.any() else np.full(len(features), 2.0)
    distances[context] = 0.0
    return distances
