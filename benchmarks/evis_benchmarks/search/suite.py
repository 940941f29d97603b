"""Runs the problems and gathers their tables into one report."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from evis_benchmarks.search.comparison import Comparison, Table
from evis_benchmarks.search.contenders import CONTENDERS
from evis_benchmarks.search.problems import Problem

_REPEATS = 2


@dataclass
class Report:
    """Tables by problem, figures that belong to no table, and what was left out."""

    tables: dict[str, Table] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        figures: dict[str, float] = {}
        for problem, table in self.tables.items():
            for contender, by_budget in table.metrics.items():
                for budget, metrics in by_budget.items():
                    prefix = f"{problem}.{contender}.b{budget}"
                    figures |= {f"{prefix}.{name}": each.value for name, each in metrics.items()}
            for kind, calibration in table.calibration.items():
                figures[f"{problem}.calibration_error.{kind}"] = calibration.error
        return {
            "benchmark": "search",
            "figures": figures | self.figures,
            "tables": {problem: asdict(table) for problem, table in self.tables.items()},
            "notes": self.notes,
        }


def compare(problems: Sequence[Problem], draws: int, seed: int, report: Report) -> None:
    named = dict.fromkeys(name for problem in problems for name in problem.contenders)
    missing = {name: absent for name in named if (absent := CONTENDERS[name].missing())}
    report.notes += [
        f"Left out {name}: it needs {' and '.join(absent)}, not installed here."
        for name, absent in missing.items()
    ]
    shares = [math.ceil(problem.effort * draws) for problem in problems]
    with threadpool_limits(1), tqdm(total=sum(shares), unit="draw", disable=None) as bar:
        for problem, share in zip(problems, shares, strict=True):
            bar.set_description(problem.name)
            contenders = {
                name: CONTENDERS[name] for name in problem.contenders if name not in missing
            }
            comparison = Comparison(
                problem.world, contenders, problem.budgets, problem.rule, share, _REPEATS, seed
            ).run(bar.update)
            report.tables[problem.name] = comparison.table()
            if problem.later_stage_failures is not None:
                name = f"{problem.name}.later_stage_failures"
                report.figures[name] = problem.later_stage_failures
