"""The same trials of a state-based skill, through our runner and through the stock loop.

Ours pays for building each scene. The stock loop's construction is left out, and so are infeasible
starts, which cost it a whole reset and cost us a millisecond.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count, islice
from time import process_time
from typing import Any

import numpy as np

from evis import read_task
from evis_workers.data import SHIPPED
from evis_workers.robocasa.episode import Episode
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.runner import RoboCasaRunner

# Small, large and middling kitchens first, so that a short run is not all of one kind.
LAYOUTS = (1, 29, 21, 7, 14, 35, 3, 40)


def measure(
    task_name: str, kitchens: int, rollouts: int, progress: Callable[[str], object]
) -> dict[str, Any]:
    """CPU time and outcomes of ``rollouts`` trials in each of ``kitchens`` contexts."""
    task = read_task(SHIPPED / task_name / "task.yaml")
    bounds = np.array([(axis.low, axis.high) for axis in task.space]).T
    loops = {
        "evis": (RoboCasaRunner(), task.setup),
        "whole_kitchen": (RoboCasaRunner(), task.setup | {"simplify": False}),
        "stock": (RoboCasaRunner(stock=True), task.setup),
    }
    scout = RoboCasaRunner()
    stages = scout.stages(task.setup, task.stages)
    seconds: dict[str, list[float]] = defaultdict(list)
    endings: dict[str, list[tuple[str, int]]] = defaultdict(list)

    for layout in LAYOUTS[:kitchens]:
        attributes = {"layout": layout}
        # This also leaves imports and compilation behind, for every loop.
        scene = scout.scene(task.setup, attributes)
        starts = _starts(bounds, layout)
        trials = list(islice((each for each in starts if scene.place(*each)), rollouts))
        loops["stock"][0].scene(task.setup, attributes)
        spent = dict.fromkeys(loops, 0.0)
        for pose, seed in trials:
            for name, (runner, setup) in loops.items():
                began = process_time()
                episode = Episode(runner.scene(setup, attributes), seed).run(pose, stages)
                spent[name] += process_time() - began
                endings[name].append((episode.outcome, episode.stages_completed))
        for name in loops:
            seconds[name].append(spent[name])
        progress(f"layout {layout}: " + ", ".join(f"{n} {s:.1f} s" for n, s in spent.items()))

    total = len(endings["stock"])
    figures = {f"per_hour.{name}": 3600 * total / sum(seconds[name]) for name in loops}
    for name, label in (("evis", "state"), ("whole_kitchen", "state_whole_kitchen")):
        ratios = np.divide(seconds["stock"], seconds[name])
        same = sum(a == b for a, b in zip(endings[name], endings["stock"], strict=True))
        figures |= {
            f"speedup.{label}": sum(seconds["stock"]) / sum(seconds[name]),
            f"speedup.{label}.least": float(ratios.min()),
            f"speedup.{label}.most": float(ratios.max()),
            f"same_outcome.{label}": same / total,
        }
    return {
        "task": task.name,
        "policy": task.policy,
        "assets": scene.assets,
        "rollouts": total,
        "stock_successes": sum(outcome == "success" for outcome, _ in endings["stock"]),
        "figures": figures,
    }


def _starts(bounds: Any, layout: int) -> Iterator[tuple[Pose, int]]:
    rng = np.random.default_rng(layout)
    return ((Pose(*rng.uniform(*bounds)), seed) for seed in count())
