"""Runs contenders side by side on one world's cases."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, field

import numpy as np

from evis_benchmarks.search.cases import Case, World, replay
from evis_benchmarks.search.contenders import Contender
from evis_benchmarks.search.metrics import Calibration, Estimate, Row, miss_ratio, summarise
from evis_search import DEFAULT_METHOD, Plan
from evis_search.qualification import RELIABLE, Rule
from evis_workers.runners.recordings import INFEASIBLE

_COLUMNS = {
    "miss": ("miss (95% interval)", "{:.1%} ({:.1%} to {:.1%})"),
    "mean_queries": ("queries", "{:.1f}"),
    "mean_infeasible": ("infeasible", "{:.1f}"),
    "reliable_rate": ("reliable", "{:.1%}"),
    "confirmed_success": ("confirmed", "{:.1%}"),
    "false_accepts": ("false acc.", "{:.1%}"),
    "reliable_precision": ("precision", "{:.1%}"),
    "recovery_rate": ("recovery", "{:.1%}"),
    "miss_ratio": ("miss ratio", "{:.2f} ({:.2f} to {:.2f})"),
}


@dataclass(frozen=True)
class Table:
    """Results on one problem.

    Attributes:
        metrics: By contender, then budget, then metric. `miss_ratio` is the default method's
            misses over that contender's.
        searches: How many each contender ran at each budget.
        calibration: Of the default method: `map` before any rollout, over all feasible
            candidates, and `trials` for each rollout that it asked for at the largest budget.
            Of adaptive qualification: `reliable`, for each pose that it accepted.
    """

    metrics: dict[str, dict[int, dict[str, Estimate]]]
    searches: dict[str, int]
    calibration: dict[str, Calibration]

    def rows(self) -> list[dict[str, object]]:
        """For people to read: one for each contender and budget."""
        return [
            {"method": name, "searches": self.searches[name], "budget": budget}
            | {
                title: form.format(*astuple(metrics[key])) if key in metrics else "-"
                for key, (title, form) in _COLUMNS.items()
            }
            for name, by_budget in self.metrics.items()
            for budget, metrics in by_budget.items()
        ]


@dataclass
class Comparison:
    """Every contender meets the same cases, candidates, budgets, rule and rollout outcomes.

    Attributes:
        repeats: Searches of each case, under different seeds.
    """

    world: World
    contenders: Mapping[str, Contender]
    budgets: Sequence[int]
    rule: Rule | None
    draws: int
    repeats: int = 1
    seed: int = 0
    rows: dict[tuple[str, int], list[Row]] = field(default_factory=lambda: defaultdict(list))
    stated: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))

    def run(self, advance: Callable[[], object] = lambda: None) -> "Comparison":
        for draw in range(self.draws):
            rng = np.random.default_rng((self.seed, draw))
            for case in list(self.world(draw, rng)):
                seeds = rng.integers(2**31, size=self.repeats).tolist()
                for name in self.contenders:
                    share = self.contenders[name].share
                    if draw < math.ceil(share * self.draws):
                        self._search(name, case, seeds if share == 1 else seeds[:1])
            advance()
        return self

    def _search(self, name: str, case: Case, seeds: list[int]) -> None:
        contender = self.contenders[name]
        study = contender.study(case)
        rule = contender.rule(self.rule)
        for budget in self.budgets:
            for seed in seeds:
                done = replay(study.restarted(Plan(name, budget, rule, seed=seed)), case.chances)
                rate = math.nan if done.rate is None else done.rate
                row = Row(
                    case.draw, case.context, done.queries, rate, done.moved_on, done.infeasible
                )
                self.rows[name, budget].append(row)
                if done.chance_reliable is not None and budget == max(self.budgets):
                    self.stated["reliable"].append((done.chance_reliable, rate >= RELIABLE - 1e-9))
                if name == DEFAULT_METHOD and budget == max(self.budgets):
                    self.stated["trials"] += [
                        (proposal.probability, float(case.rates[proposal.candidate]))
                        for proposal in done.asked
                        if proposal.probability is not None
                    ]
        if name == DEFAULT_METHOD and (expected := study.prior.expected) is not None:
            feasible = case.chances[:, INFEASIBLE] < 1
            pairs = zip(expected[feasible].tolist(), case.rates[feasible].tolist(), strict=True)
            self.stated["map"] += pairs

    def table(self) -> Table:
        reliable = Plan(DEFAULT_METHOD, max(self.budgets), self.rule).reliable
        metrics: dict[str, dict[int, dict[str, Estimate]]] = {}
        for (name, budget), rows in self.rows.items():
            metrics.setdefault(name, {})[budget] = summarise(rows, reliable)
            ours = self.rows.get((DEFAULT_METHOD, budget), [])
            if name != DEFAULT_METHOD and (ratio := miss_ratio(ours, rows, reliable)):
                metrics[name][budget]["miss_ratio"] = ratio
        searches = {name: len(rows) for (name, _), rows in self.rows.items()}
        calibration = {kind: Calibration.of(pairs) for kind, pairs in self.stated.items() if pairs}
        return Table(metrics, searches, calibration)
