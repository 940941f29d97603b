"""Success from the start that EVIS finds, against success from RoboCasa's own."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evis import EvisError, Task
from evis_benchmarks.camera.recording import RUNS, layouts_in, name_of, served_in
from evis_search import Study
from evis_search.evidence import is_free
from evis_search.qualification import RELIABLE
from evis_skills.camera.policy import CameraPolicy
from evis_workers.camera.lessons import success_rate
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.rendering import on_all_cores
from evis_workers.runners.recordings import SUCCEEDED, read_recording


def _search(policy: CameraPolicy, task: Task, folder: Path, layout: int) -> tuple[int, list[bool]]:
    """A live search on the other kitchens' history: its queries, and fresh runs of its answer."""
    name = name_of(layout)
    history = pl.read_csv(folder / "rollouts.csv").filter(pl.col("context") != name)
    contexts = pl.read_csv(folder / "contexts.csv").drop("attributes").to_dicts()
    features = {row.pop("context"): row for row in contexts}
    study = Study(task.space, history, context=name, features=features, stages=task.stages)
    seeds = iter(range(10**9 * layout, 10**9 * (layout + 1)))
    with served_in(task, policy, layout) as (_, run):
        while trial := study.ask():
            episode = run(Pose.of(trial.configuration), next(seeds))
            study.tell(trial, episode.outcome, episode.stages_completed)
        assert study.result is not None
        answer = study.result.configuration
        fresh = [run(Pose.of(answer), next(seeds)) for _ in range(RUNS)] if answer else []
    queries = sum(not is_free(trial.purpose, trial.outcome) for trial in study.trials)
    return queries, [episode.outcome == "success" for episode in fresh]


def measure(policy: CameraPolicy, task: Task, folder: Path, workers: int | None) -> dict[str, Any]:
    """A kitchen in which the search abstains counts as ten failures."""
    if not (layouts := layouts_in(folder)):
        raise EvisError(f"{folder} has no recording. Make one with `evis bench record`.")
    searches = list(on_all_cores(partial(_search, policy, task, folder), layouts, workers))
    defaults = pl.read_csv(folder / "default-starts.csv").partition_by("context")
    rates = {
        "evis": success_rate([runs or [False] * RUNS for _, runs in searches]),
        "default": success_rate([(each["outcome"] == "success").to_list() for each in defaults]),
    }
    is_reliable = read_recording(folder).chances[..., SUCCEEDED] >= RELIABLE
    figures = {
        "kitchens": len(layouts),
        "abstained": sum(not runs for _, runs in searches),
        "queries": float(np.mean([queries for queries, _ in searches])),
        "kitchens_with_a_reliable_pose": int(is_reliable.any(axis=1).sum()),
        "kitchens_that_one_pose_serves": int(is_reliable.sum(axis=0).max()),
        "reliable_poses": float(is_reliable.sum(axis=1).mean()),
    }
    for start, (successes, episodes, (low, high)) in rates.items():
        figures |= {start: successes / episodes, f"{start}.low": low, f"{start}.high": high}
    return {"figures": figures}
