"""Tasks that learn from other tasks, and searches that learn from those running beside them."""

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
