"""`evis costs`: the dashboard's cost views, in the terminal."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import click

import evis
from evis_cli.tables import table

if TYPE_CHECKING:
    from evis.models.costs import CostLine, Costs, Grouping, HistoryBand, Sorting

_SORTINGS = ("name", "queries", "seconds", "accepted", "queries_per_answer", "saving")
_KINDS = ("discovery", "qualification", "confirmation", "lost", "infeasible", "collected")


@click.command()
@click.option(
    "--by",
    "--group-by",
    "view",
    type=click.Choice(["task", "context", "method", "worker", "day", "history"]),
    default="task",
    help="With history, whether cost falls as history grows.",
)
@click.option("--task", help="Count this task alone.")
@click.option(
    "--rate",
    type=click.FloatRange(min=0),
    envvar="EVIS_RATE",
    show_envvar=True,
    help="Money for an hour of robot or simulator time.",
)
@click.option(
    "--sort",
    type=click.Choice([*_SORTINGS, *_KINDS]),
    default="name",
    help="Any but the name puts the largest first.",
)
@click.option("--reverse", is_flag=True, help="Sort the other way round.")
@click.option("--json", "as_json", is_flag=True, help="Print what the HTTP query returns.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a CSV file, with a row for the total.")
def costs(
    view: Grouping | Literal["history"],
    task: str | None,
    rate: float | None,
    sort: Sorting,
    reverse: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Show what answers cost, and what stopping early saved."""
    if as_csv and (as_json or view == "history"):
        raise click.UsageError("--csv goes with neither --json nor --by history.")
    if view == "history" and (sort != "name" or reverse):
        raise click.UsageError("--by history is always in the order of the history's size.")
    with evis.Client() as client:
        if view == "history":
            bands = client.cost_by_history(task)
            data = json.dumps({"items": [band.model_dump() for band in bands]})
            click.echo(data if as_json else _history_table(bands))
        elif as_csv:
            click.echo(client.costs_as_csv(view, task, rate, sort=sort, reverse=reverse), nl=False)
        else:
            spent = client.costs(view, task, rate, sort=sort, reverse=reverse)
            click.echo(spent.model_dump_json() if as_json else _cost_table(spent))


def _figure(value: float | None, form: str = ",") -> str:
    return "-" if value is None else format(value, form)


def _duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.1f} s"


def _cost_row(line: CostLine, view: Costs) -> dict[str, str]:
    row = {view.group_by: line.name, "queries": _figure(line.queries)}
    for kind in _KINDS:
        if kind not in {"infeasible", "collected"} or getattr(view.total, kind).rollouts:
            row[kind] = _figure(getattr(line, kind).rollouts)
    row["time"] = _duration(line.seconds)
    if line.money is not None:
        row["money"] = _figure(line.money, ",.2f")
    if view.group_by != "worker":
        row["accepted"] = _figure(line.accepted)
        row["per answer"] = _figure(line.queries_per_answer, ".1f")
        row["saved"] = _figure(line.saving.share if line.saving else None, ".0%")
    return row


def _cost_table(view: Costs) -> str:
    total = view.total
    rows = [_cost_row(line, view) for line in (*view.items, total)]
    parts = [table(rows) if view.items else "Nothing has been spent yet."]
    if saving := total.saving:
        money = "" if saving.money is None else f", worth {saving.money:,.2f}"
        parts.append(
            f"Stopping early saved {saving.queries:,} of {saving.budget:,} budgeted queries: "
            f"about {_duration(saving.seconds)}{money}."
        )
    if (drives := total.infeasible).rollouts:
        money = "" if drives.money is None else f", worth {drives.money:,.2f}"
        parts.append(
            f"Infeasible starts cost no query, but the {drives.rollouts:,} here took "
            f"{_duration(drives.seconds)}{money}."
        )
    if total.imported.rollouts:
        parts.append(f"Imported rollouts are not counted: {total.imported.rollouts:,}.")
    if total.production.rollouts:
        parts.append(f"Production runs cost no query: {total.production.rollouts:,}.")
    return "\n".join(parts)


def _history_table(bands: Sequence[HistoryBand]) -> str:
    rows = [
        {
            "method": band.method,
            "rule": band.rule,
            "history": f"{band.least_history:,} to {band.most_history:,}",
            "accepted": _figure(band.accepted),
            "abstained": _figure(band.abstained),
            "queries": _figure(band.queries),
            "per search": _figure(band.queries_per_search, ".1f"),
            "per answer": _figure(band.queries_per_answer, ".1f"),
        }
        for band in bands
    ]
    return table(rows) if rows else "No search has ended yet."
