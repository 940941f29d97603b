"""Learning from other tasks and searches, workers' health, the order of names, and truer costs."""

import re
from collections import Counter, defaultdict
from datetime import UTC

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("learns_from", sa.JSON()))
    op.add_column("searches", sa.Column("linked", sa.JSON()))
    for table, name, kind in (
        ("searches", "companions", sa.Integer()),
        ("searches", "shared_last_id", sa.BigInteger()),
        ("trials", "shared_last_id", sa.BigInteger()),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default="0"))
    op.add_column("workers", sa.Column("registered_at", sa.DateTime(timezone=True)))
    failing = sa.Column[bool]("is_failing", sa.Boolean(), nullable=False, server_default=sa.false())
    op.add_column("workers", failing)
    op.create_index("ix_workers_name", "workers", ["name", "registered_at"])
    _band_by_rule()
    _drop_savings_of_blocked_searches()
    for table in ("tasks", "contexts", "cost_sums"):
        _add_sort_keys(table)
    op.create_index("ix_contexts_sort_key", "contexts", ["sort_key"])
    op.create_index("ix_cost_sums_sort_key", "cost_sums", ["axis", "sort_key", "spent"])
    by_task = ["axis", "task_id", "sort_key", "spent"]
    op.create_index("ix_cost_sums_task_sort_key", "cost_sums", by_task)


def _add_sort_keys(table: str) -> None:
    kind = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.add_column(table, sa.Column("sort_key", kind))
    connection, number = op.get_bind(), re.compile(r"0*([0-9]+)")
    place = ["axis", "name"] if table == "cost_sums" else ["name"]
    rows = connection.execute(sa.text(f"SELECT DISTINCT {', '.join(place)} FROM {table}"))
    keyed = []
    for row in rows.mappings().all():
        sized = number.sub(lambda found: f"{len(found[1]):03}{found[1]}", row["name"].lower())
        keyed.append({**row, "key": f"{sized}\x01{row['name']}"})
    if keyed:
        same = " AND ".join(f"{column} = :{column}" for column in place)
        connection.execute(sa.text(f"UPDATE {table} SET sort_key = :key WHERE {same}"), keyed)


def _drop_savings_of_blocked_searches() -> None:
    """A search that ran out of floor could not have spent the rest of its budget."""
    connection = op.get_bind()
    blocked = sa.text("""
        SELECT task_id, contexts.name, method, history_size, qualification, ended_at,
            budget - discovery_queries - qualification_queries
        FROM searches JOIN contexts ON contexts.id = context_id
        WHERE status = 'abstained' AND (discovery_queries + qualification_queries = 0
            OR reason LIKE 'The robot could not park%')
    """).columns(qualification=sa.JSON, ended_at=sa.DateTime(timezone=True))
    correction = sa.text("""
        UPDATE cost_sums SET finished_budget = finished_budget - :left
        WHERE axis = :axis AND task_id = :task_id AND name = :name AND spent
    """)
    for task_id, context, method, size, rule, ended, left in connection.execute(blocked).all():
        day = (ended.astimezone(UTC) if ended.tzinfo else ended).date().isoformat()
        names = {"context": context, "method": method, "day": day}
        for axis, name in (names | {"history": _band(method, size, rule)}).items():
            connection.execute(
                correction, {"left": left, "axis": axis, "task_id": task_id, "name": name}
            )


def _band(method: str, size: int, rule: dict[str, float] | None) -> str:
    kind = "unchecked"
    if rule:
        kind = f"{rule['m']}-of-{rule['n']}" if "m" in rule else "certified"
    return f"{method} {size.bit_length():02} {kind}"


def _band_by_rule() -> None:
    """The history axis holds only what ended searches add, so it can be summed again."""
    connection, sums = op.get_bind(), defaultdict[tuple[int, str], Counter[str]](Counter)
    ended = sa.text("""
        SELECT task_id, method, history_size, qualification, status, budget,
            discovery_queries + qualification_queries
        FROM searches WHERE status IN ('accepted', 'abstained')
    """).columns(qualification=sa.JSON)
    for task_id, method, size, rule, status, budget, queries in connection.execute(ended):
        amounts = {status: 1, "finished_budget": budget, "finished_queries": queries}
        sums[task_id, _band(method, size, rule)].update(amounts)
    op.execute("DELETE FROM cost_sums WHERE axis = 'history'")
    columns = "accepted", "abstained", "finished_budget", "finished_queries"
    table = sa.table("cost_sums", *map(sa.column, ("axis", "task_id", "name", "spent", *columns)))
    rows = [
        {"axis": "history", "task_id": task_id, "name": name, "spent": True}
        | {column: counts[column] for column in columns}
        for (task_id, name), counts in sums.items()
    ]
    if rows:
        connection.execute(table.insert(), rows)
