"""From stored sums to what rollouts cost and what stopping early saved."""

from collections.abc import Sequence

from sqlalchemy import RowMapping

from evis.models.costs import CostLine, HistoryBand, Saving, Spending
from evis_storage import cost_sums

_WHOLE_FIELDS = {"queries", "seconds", "money", "accepted", "abstained", "queries_per_answer"}
_SAVED_FIELDS = ("queries", "seconds", "money")


def _per(amount: float, count: int) -> float | None:
    return amount / count if count else None


def _money(seconds: float, rate: float | None) -> float | None:
    return None if rate is None else seconds * rate / 3600


def _spending(sums: RowMapping, column: str, rate: float | None) -> Spending:
    # What was added and taken back again can leave a rounding error below zero.
    seconds = max(sums[f"{column}_seconds"], 0.0)
    return Spending(rollouts=sums[column], seconds=seconds, money=_money(seconds, rate))


def _saving(sums: RowMapping, rate: float | None) -> Saving | None:
    if not sums["finished_queries"]:
        return None
    saved = sums["finished_budget"] - sums["finished_queries"]
    query_seconds = sums["discovery_seconds"] + sums["qualification_seconds"]
    seconds = saved * (_per(query_seconds, sums["discovery"] + sums["qualification"]) or 0.0)
    return Saving(
        budget=sums["finished_budget"],
        queries=saved,
        share=saved / sums["finished_budget"],
        seconds=seconds,
        money=_money(seconds, rate),
    )


def line(name: str, sums: RowMapping, rate: float | None) -> CostLine:
    spent = {
        kind: _spending(sums, column, rate) for kind, column in cost_sums.SPENT_COLUMNS.items()
    }
    seconds = sum(part.seconds for part in spent.values())
    queries = sums["discovery"] + sums["qualification"]
    return CostLine(
        name=name,
        queries=queries,
        seconds=seconds,
        money=_money(seconds, rate),
        **spent,
        imported=_spending(sums, cost_sums.IMPORTED, rate),
        production=_spending(sums, "production", rate),
        accepted=sums["accepted"],
        abstained=sums["abstained"],
        queries_per_answer=_per(queries, sums["accepted"]),
        saving=_saving(sums, rate),
    )


def as_csv(group_by: str, lines: Sequence[CostLine]) -> str:
    """A row for each line, with a column for the rollouts and the seconds of each kind of work."""
    import polars as pl  # On first use, so that the service starts sooner.

    from evis.tables import formulas

    rows = [
        {group_by: each.name, **each.model_dump(include=_WHOLE_FIELDS)}
        | {
            f"{kind}_{measure}": getattr(getattr(each, kind), measure)
            for kind in (*cost_sums.SPENT_COLUMNS, "imported", "production")
            for measure in ("rollouts", "seconds")
        }
        | {f"saved_{measure}": getattr(each.saving, measure, None) for measure in _SAVED_FIELDS}
        for each in lines
    ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.with_columns(formulas.escape(pl.col(group_by))).write_csv()


def band(sums: RowMapping) -> HistoryBand:
    method, bits, rule = sums["name"].split(" ")
    ceiling = 2 ** int(bits)
    return HistoryBand(
        method=method,
        rule=rule,
        least_history=ceiling // 2,
        most_history=ceiling - 1,
        accepted=sums["accepted"],
        abstained=sums["abstained"],
        queries=sums["finished_queries"],
        queries_per_search=sums["finished_queries"] / (sums["accepted"] + sums["abstained"]),
        queries_per_answer=_per(sums["finished_queries"], sums["accepted"]),
    )
