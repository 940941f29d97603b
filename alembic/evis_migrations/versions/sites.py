"""Sites, a cap on infeasible attempts, and those attempts as a cost of their own."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "sites",
        sa.Column("id", ID, primary_key=True),
        sa.Column("task_id", ID, sa.ForeignKey("tasks.id"), nullable=False),
        sa.Column("context_id", ID, sa.ForeignKey("contexts.id"), nullable=False),
        sa.Column("pool_id", ID, sa.ForeignKey("pools.id"), nullable=False),
        sa.Column("task_pool_id", ID, sa.ForeignKey("pools.id"), nullable=False),
        sa.Column("fixture", sa.JSON()),
        sa.Column("layout", sa.JSON(), nullable=False),
        sa.Column("map", sa.JSON()),
        sa.Column("cells", sa.LargeBinary()),
        sa.UniqueConstraint("context_id", "task_id"),
        sqlite_autoincrement=True,
    )
    op.add_column("searches", sa.Column("max_infeasible", sa.Integer()))
    for name, kind in (("unparked", sa.BigInteger()), ("unparked_seconds", sa.Double())):
        op.add_column("cost_sums", sa.Column(name, kind, nullable=False, server_default="0"))
    _move_infeasible_time()


def _move_infeasible_time() -> None:
    day = "date(rollouts.created_at)"
    if op.get_bind().dialect.name == "postgresql":
        day = "to_char(rollouts.created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD')"
    names = {"context": "contexts.name", "method": "method", "worker": "source", "day": day}
    for axis, name in names.items():
        op.execute(f"""
            UPDATE cost_sums SET unparked = found.attempts, unparked_seconds = found.seconds,
                discovery_seconds = discovery_seconds - found.seconds
            FROM (SELECT searches.task_id, {name} AS place, count(*) AS attempts,
                    coalesce(sum(total_seconds), 0) AS seconds
                FROM searches
                JOIN rollouts ON rollouts.search_id = searches.id
                JOIN contexts ON contexts.id = searches.context_id
                WHERE infeasible_rollouts > 0 AND purpose = 'discovery' AND outcome = 'infeasible'
                GROUP BY 1, 2) AS found
            WHERE axis = '{axis}' AND spent AND cost_sums.task_id = found.task_id
                AND cost_sums.name = found.place
        """)
