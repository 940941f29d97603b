"""Tests the fixed settings of `evis-bayes` across skills, leaving one skill out at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from evis_benchmarks.search.cases import Case, World
from evis_benchmarks.search.comparison import Comparison
from evis_benchmarks.search.contenders import CONTENDERS, Contender, fitting
from evis_benchmarks.search.generated import FAMILIES
from evis_benchmarks.search.metrics import missed
from evis_benchmarks.search.problems import for_tuning, shipped
from evis_benchmarks.search.recorded import RecordedWorld
from evis_benchmarks.search.rugged import RUGGED
from evis_search import MofN
from evis_search.history import Floats
from evis_search.methods.bayes.method import BayesPrior
from evis_search.methods.bayes.settings import SETTINGS
from evis_search.qualification import RELIABLE
from evis_workers.runners.recordings import Recording

_BUDGETS = (10, 20)
_SHIPPED = "shipped"
# Each changes one setting, and is tried where that setting acts.
_CHANGES: dict[str, list[dict[str, Any]]] = {
    "history": [
        {"exploring_odds": 1e-9},
        {"exploring_odds": 0.3},
        {"patchiness": 0.0},
        {"patchiness": 1.3},
        {"mirror": False},
        {"retrieval": False},
        {"stages": False},
    ],
    "cold": [
        {"edge_penalty": 0.0},
        {"edge_penalty": 6.0},
        {"sobol_bonus": 0.0},
        {"sobol_bonus": 1.0},
    ],
}
_RIVALS = {
    "history": ("evis", "pooled-ranking", "sobol", "oracle"),
    "cold": ("evis-no-history", "sobol"),
}
_FAMILIES = ("narrow-peaks", "poor-handoff", "telling-features", "history-elsewhere")
# Little works in a context if at most this share of its poses is reliable.
_LITTLE = 0.05


def run(public: list[Recording], draws: int, seed: int) -> dict[str, float]:
    """Miss rates at each budget: `left_out` is under the settings that the other skills choose."""
    recordings = [*for_tuning(shipped()).values(), *public]
    skills: dict[str, World] = {each.name: RecordedWorld(each) for each in recordings}
    skills |= {name: FAMILIES[name] for name in _FAMILIES} | RUGGED
    figures: dict[str, float] = {}
    with threadpool_limits(1):
        for start in _CHANGES:
            results = {
                name: _misses(world, start, draws, seed)
                for name, world in tqdm(skills.items(), start, unit="skill", disable=None)
            }
            for key, rates in _judged(results, start).items():
                figures |= {
                    f"settings.{start}.{key}.b{budget}": float(rate)
                    for budget, rate in zip(_BUDGETS, rates, strict=True)
                }
    return figures


def _variants(start: str) -> dict[str, Contender]:
    changes: dict[str, dict[str, Any]] = {_SHIPPED: {}} | {
        "{}={}".format(*next(iter(change.items()))): change for change in _CHANGES[start]
    }
    return {
        name: Contender(
            fitting(partial(BayesPrior, settings=replace(SETTINGS, **change)), cold=start == "cold")
        )
        for name, change in changes.items()
    }


def _misses(world: World, start: str, draws: int, seed: int) -> dict[str, Floats]:
    """For each contender, (budgets, 2, searches): whether it missed, and if little works there."""
    little: dict[str, bool] = {}

    def noting(draw: int, rng: np.random.Generator) -> Iterator[Case]:
        cases = list(world(draw, rng))
        little.update(
            {c.context: 0 < float(np.mean(c.rates >= RELIABLE)) <= _LITTLE for c in cases}
        )
        return iter(cases)

    contenders = _variants(start) | {name: CONTENDERS[name] for name in _RIVALS[start]}
    rows = Comparison(noting, contenders, _BUDGETS, MofN(5, 6), draws, 1, seed).run().rows
    return {
        name: np.array(
            [
                (
                    missed(rows[name, budget], RELIABLE),
                    [little[r.context] for r in rows[name, budget]],
                )
                for budget in _BUDGETS
            ],
            float,
        )
        for name in contenders
    }


def _judged(results: Mapping[str, Mapping[str, Floats]], start: str) -> dict[str, Floats]:
    """Every skill weighs the same, and so do the budgets."""
    rates = {
        skill: {name: table[:, 0].mean(axis=1) for name, table in tables.items()}
        for skill, tables in results.items()
    }
    judged: dict[str, Floats] = {}
    by_contender: dict[str, list[Floats]] = {}
    where_little_works: dict[str, list[Floats]] = {}
    for skill, tables in results.items():
        others = [each for name, each in rates.items() if name != skill]
        chosen = min(_variants(start), key=lambda name: sum(each[name].sum() for each in others))
        for name, table in {"left_out": tables[chosen], **tables}.items():
            by_contender.setdefault(name, []).append(table[:, 0].mean(axis=1))
            if name in {"left_out", _SHIPPED, *_RIVALS[start]}:
                judged[f"{skill}.{name}"] = by_contender[name][-1]
                if (is_little := table[0, 1] > 0).any():
                    where_little_works.setdefault(name, []).append(
                        table[:, 0, is_little].mean(axis=1)
                    )
    for group, collected in (("mean", by_contender), ("little_works", where_little_works)):
        judged |= {f"{group}.{name}": np.mean(each, axis=0) for name, each in collected.items()}
    return judged
