"""Record, train and evaluate every method, and gather the figures."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from multiprocessing import get_context
from typing import Any

from scipy.stats import binomtest
from tqdm import tqdm

from evis_benchmarks.skills import methods
from evis_benchmarks.skills.environments import environment
from evis_benchmarks.skills.tuning import tuned_settings
from evis_skills import Dataset, Episode, record
from evis_skills.episodes import FIRST_EVALUATION_SEED

# The paper's ablation is on Fetch alone. A kitchen episode costs ten of Fetch's.
LEFT_OUT = {("deterministic_only", "kitchen"), ("padding_only", "kitchen")}


@dataclass(frozen=True)
class Plan:
    """What to run. With no `methods`, it is all of them but those in `LEFT_OUT`."""

    environments: tuple[str, ...]
    methods: tuple[str, ...]
    seeds: int
    episodes: int
    demonstrations: int
    steps: int

    def methods_for(self, name: str) -> tuple[str, ...]:
        usual = (method for method in methods.METHODS if (method, name) not in LEFT_OUT)
        return self.methods or tuple(usual)


def _record(name: str, count: int) -> Dataset:
    return record(environment(name), count)


def _trial(plan: Plan, dataset: Dataset, method: str, seed: int) -> list[Episode]:
    """Every method meets the same episodes, and each training seed has its own."""
    simulated = environment(dataset.environment)
    settings = replace(tuned_settings(method, simulated), seed=seed, steps=plan.steps)
    chain = methods.fit(methods.METHODS[method], dataset, settings)
    first = FIRST_EVALUATION_SEED + seed * plan.episodes
    seeds = range(first, first + plan.episodes)
    return methods.episodes(methods.METHODS[method], simulated, chain, seeds)


def _one_thread() -> None:
    # Otherwise XLA spreads each small product over every core, and the processes fight.
    os.environ["PJRT_NPROC"] = "1"


@contextmanager
def _processes(jobs: int | None) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _one_thread)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def summarise(by_seed: list[list[Episode]]) -> dict[str, Any]:
    """The exact 95% interval pools the episodes; `by_seed` shows what training adds to it."""
    pooled = [episode for episodes in by_seed for episode in episodes]
    successes = sum(episode.success for episode in pooled)
    low, high = binomtest(successes, len(pooled)).proportion_ci()
    return {
        "rate": successes / len(pooled),
        "episodes": len(pooled),
        "interval": [low, high],
        "by_seed": [sum(episode.success for episode in run) / len(run) for run in by_seed],
        "failures_in_subtask": Counter(one.subtask for one in pooled if not one.success),
    }


def run(plan: Plan, jobs: int | None = None) -> dict[str, Any]:
    """The success rates. They do not depend on `jobs`."""
    trials, experts = {}, {}
    with _processes(jobs) as pool:
        recordings = [pool.submit(_record, name, plan.demonstrations) for name in plan.environments]
        for recording in tqdm(as_completed(recordings), "recording", len(recordings), disable=None):
            dataset = recording.result()
            name = dataset.environment
            # Recording counts seeds from 0 and names each demonstration after its own.
            tried = int(dataset.demonstrations[-1].name.removeprefix("seed ")) + 1
            experts[f"expert.{name}"] = plan.demonstrations / tried
            for method in plan.methods_for(name):
                for seed in range(plan.seeds):
                    trials[method, name, seed] = pool.submit(_trial, plan, dataset, method, seed)
        for trial in tqdm(
            as_completed(trials.values()), "training and evaluating", len(trials), disable=None
        ):
            trial.result()
    outcomes = defaultdict(list)
    for (method, name, _), trial in sorted(trials.items()):
        outcomes[f"{method}.{name}"].append(trial.result())
    results = {key: summarise(by_seed) for key, by_seed in outcomes.items()}
    figures = {key: result["rate"] for key, result in results.items()} | experts
    return {"figures": figures, "results": results, "plan": asdict(plan)}
