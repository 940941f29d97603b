"""Time and memory of a search on small and very large histories."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from evis_benchmarks.search.cases import World
from evis_benchmarks.search.contenders import ADAPTIVE, CONTENDERS
from evis_benchmarks.search.generated import Family
from evis_benchmarks.search.histories import Inherited
from evis_search import MofN, Plan

_SIZES: dict[str, World] = {
    "576": Family(candidates=256),
    "100k": Family(dimensions=6, contexts=200, rollouts=500),
    "100k-sequence": Family(dimensions=6, contexts=200, rollouts=500, handoff=True),
    "100k-linked": Inherited(Family(dimensions=6, contexts=200, rollouts=500)),
    "1m": Family(dimensions=6, contexts=200, rollouts=5000),
}


def run() -> dict[str, float]:
    figures: dict[str, float] = {}
    for method in ("evis-bayes", ADAPTIVE, "evis"):
        for size in _SIZES:
            # A new process has remembered nothing, and its peak memory is this search's.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                measured = process.submit(_measure, method, size).result()
            figures |= {f"speed.{method}.{size}.{name}": x for name, x in measured.items()}
    return figures


def _measure(method: str, size: str) -> dict[str, float]:
    """CPU time on one thread. Every rollout fails, which makes for the slowest steps."""
    case = next(_SIZES[size](0, np.random.default_rng(0)))
    if case.linked:
        case = replace(case, history={name: cells[:600] for name, cells in case.linked.items()})
    shorter = replace(case, history={name: cells[:-6] for name, cells in case.history.items()})
    contender = CONTENDERS[method]
    with threadpool_limits(1):
        start = time.process_time()
        study = contender.study(case).restarted(Plan(method, 20, contender.rule(MofN(5, 6))))
        trial = study.ask()
        first = time.process_time() - start
        steps = []
        while trial:
            start = time.process_time()
            study.tell(trial, "failure")
            trial = study.ask()
            steps.append(time.process_time() - start)
        start = time.process_time()
        contender.study(shorter).restarted(study.plan).ask()
        refit = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "first_proposal_s": first,
        "refit_s": refit,
        "median_step_ms": 1000 * float(np.median(steps)),
        "slowest_step_ms": 1000 * max(steps),
        "peak_memory_mb": peak / (1e6 if sys.platform == "darwin" else 1e3),
    }
