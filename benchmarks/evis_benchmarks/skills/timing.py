"""Training sub-tasks in parallel against training them one after another."""

import os
import statistics
import time
from dataclasses import replace

from tqdm import trange

from evis_benchmarks.skills.environments import environment
from evis_skills import Settings, record
from evis_skills.training import train

ROUNDS = 3


def time_training(demonstrations: int, steps: int) -> dict[str, float]:
    """Median wall seconds for the seven sub-tasks of multifetch, in alternating runs."""
    dataset = record(environment("multifetch"), demonstrations)
    settings = Settings(steps=steps).faithful()
    # Compile first, so that neither side pays for it.
    train(dataset, replace(settings, steps=min(steps, 250)))
    cores = os.cpu_count() or 1
    seconds: dict[str, list[float]] = {"sequential": [], "parallel": []}
    for _ in trange(ROUNDS, desc="timing"):
        for name, workers in (("sequential", 1), ("parallel", cores)):
            began = time.perf_counter()
            train(dataset, settings, workers=workers)
            seconds[name].append(time.perf_counter() - began)
    sequential, parallel = map(statistics.median, seconds.values())
    return {
        "training.sequential_seconds": sequential,
        "training.parallel_seconds": parallel,
        "training.speedup": sequential / parallel,
        "training.cores": cores,
    }
