"""Reliable rate against budget, and calibration."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from evis_benchmarks.search.comparison import Table

# Colour and line style. A dashed line is the same method without history.
_STYLES = {
    "oracle": ("#000000", ":"),
    "evis-bayes": ("#0072b2", "-"),
    "evis-bayes-no-history": ("#0072b2", "--"),
    "evis": ("#d55e00", "-"),
    "history-reuse": ("#e69f00", "-"),
    "optuna-tpe": ("#009e73", "-"),
    "optuna-tpe-cold": ("#009e73", "--"),
    "optuna-gp": ("#cc79a7", "-"),
    "optuna-gp-cold": ("#cc79a7", "--"),
    "sobol": ("#777777", "--"),
}
_KINDS = {
    "map": "before any rollout",
    "trials": "each rollout asked for",
    "reliable": "an adaptive answer is reliable",
}


def save_plots(tables: Mapping[str, Table], folder: Path) -> None:
    """Two plots for each problem that was run at more than two budgets."""
    for name, table in tables.items():
        if any(len(by_budget) > 2 for by_budget in table.metrics.values()):
            _budget_curves(name, table).savefig(folder / f"{name}-budget.png", dpi=110)
            if table.calibration:
                _calibration(name, table).savefig(folder / f"{name}-calibration.png", dpi=110)


def _budget_curves(name: str, table: Table) -> Figure:
    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for contender, (colour, style) in _STYLES.items():
        if by_budget := table.metrics.get(contender):
            budgets = sorted(by_budget)
            rates = [by_budget[budget]["reliable_rate"] for budget in budgets]
            values = [rate.value for rate in rates]
            axes.plot(budgets, values, style, color=colour, marker=".", label=contender)
            axes.set_xticks(budgets)
            if contender in ("evis-bayes", "evis", "sobol"):
                lows, highs = [rate.low for rate in rates], [rate.high for rate in rates]
                axes.fill_between(budgets, lows, highs, color=colour, alpha=0.12, linewidth=0)
    axes.set(title=name, xlabel="Budget (queries)", ylabel="Reliable rate", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right upper", frameon=False, title="Bands: 95% intervals")
    return figure


def _calibration(name: str, table: Table) -> Figure:
    figure = Figure((5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), ":", color="black")
    for kind, calibration in table.calibration.items():
        label = f"{_KINDS[kind]}: mean gap {calibration.error:.3f}"
        sizes = [8 + 300 * count / sum(calibration.counts) for count in calibration.counts]
        axes.scatter(calibration.stated, calibration.true, sizes, alpha=0.75, label=label)
    axes.set(title=name, xlabel="Chance stated by evis-bayes", ylabel="True rate")
    axes.legend(
        loc="lower right",
        fontsize=8,
        title_fontsize=8,
        markerscale=0.5,
        title="Area: share of statements",
    )
    axes.grid(alpha=0.25)
    return figure
