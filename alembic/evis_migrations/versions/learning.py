"""Learning from other tasks and searches, the health of workers, and history bands by rule."""

from collections import Counter, defaultdict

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


def _band_by_rule() -> None:
    """The history axis holds only what ended searches add, so it can be summed again."""
    connection, sums = op.get_bind(), defaultdict[tuple[int, str], Counter[str]](Counter)
    ended = sa.text("""
        SELECT task_id, method, history_size, qualification, status, budget,
            discovery_queries + qualification_queries
        FROM searches WHERE status IN ('accepted', 'abstained')
    """).columns(qualification=sa.JSON)
    for task_id, method, size, rule, status, budget, queries in connection.execute(ended):
        kind = "unchecked"
        if rule:
            kind = f"{rule['m']}-of-{rule['n']}" if "m" in rule else "certified"
        amounts = {status: 1, "finished_budget": budget, "finished_queries": queries}
        sums[task_id, f"{method} {size.bit_length():02} {kind}"].update(amounts)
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
