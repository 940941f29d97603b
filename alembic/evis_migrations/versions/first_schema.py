"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def _one_of(table: str, column: str, *choices: str) -> sa.CheckConstraint:
    condition = " OR ".join(f"{column} = '{choice}'" for choice in choices)
    return sa.CheckConstraint(condition, name=op.f(f"ck_{table}_{column}"))


def upgrade() -> None:
    op.create_table(
        "contexts",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("attributes", sa.JSON(), nullable=False),
        sa.Column("features", sa.JSON(), nullable=False),
        sa.Column("assets", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_contexts")),
        sa.UniqueConstraint("name", name=op.f("uq_contexts_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pools",
        sa.Column("id", ID, nullable=False),
        sa.Column("space", sa.JSON(), nullable=False),
        sa.Column("candidates", sa.JSON(), nullable=False),
        sa.Column("generated", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pools")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tokens",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("revoked_at", MOMENT, nullable=True),
        _one_of("tokens", "role", "admin", "worker", "read-only"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
    )
    op.create_index(
        "ix_tokens_name",
        "tokens",
        ["name"],
        unique=True,
        sqlite_where=sa.text("revoked_at IS NULL"),
        postgresql_where=sa.text("revoked_at IS NULL"),
    )
    op.create_table(
        "videos",
        sa.Column("rollout_id", ID, autoincrement=False, nullable=False),
        sa.Column("mp4", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("rollout_id", name=op.f("pk_videos")),
    )
    op.create_table(
        "tasks",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("policy", sa.Text(), nullable=False),
        sa.Column("stages", sa.JSON(), nullable=False),
        sa.Column("setup", sa.JSON(), nullable=False),
        sa.Column("pool_id", ID, nullable=False),
        sa.Column("history_epoch", sa.Integer(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["pool_id"], ["pools.id"], name=op.f("fk_tasks_pool_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tasks")),
        sa.UniqueConstraint("name", name=op.f("uq_tasks_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("token_id", ID, nullable=True),
        sa.Column("task_ids", sa.JSON(), nullable=False),
        sa.Column("contexts", sa.JSON(), nullable=True),
        sa.Column("assets", sa.Text(), nullable=True),
        sa.Column("lease_seconds", sa.Double(), nullable=False),
        sa.Column("last_context_id", ID, nullable=True),
        sa.Column("last_seen_at", MOMENT, nullable=False),
        sa.Column("retired_at", MOMENT, nullable=True),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("last_error_at", MOMENT, nullable=True),
        sa.ForeignKeyConstraint(
            ["last_context_id"], ["contexts.id"], name=op.f("fk_workers_last_context_id")
        ),
        sa.ForeignKeyConstraint(["token_id"], ["tokens.id"], name=op.f("fk_workers_token_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workers")),
    )
    op.create_table(
        "cost_sums",
        sa.Column("axis", sa.Text(), nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("spent", sa.Boolean(), nullable=False),
        sa.Column("history", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("discovery", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("qualification", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("confirmation", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("lost", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("imported", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("history_seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("discovery_seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("qualification_seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("confirmation_seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("lost_seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("imported_seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("successes", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("failures", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("infeasible", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("accepted", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("abstained", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("finished_queries", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("finished_budget", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_cost_sums_task_id")),
        sa.PrimaryKeyConstraint("axis", "task_id", "name", "spent", name=op.f("pk_cost_sums")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_cost_sums_name", "cost_sums", ["axis", "name", "spent"], unique=False)
    op.create_table(
        "imports",
        sa.Column("id", ID, nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("marks", sa.JSON(), nullable=False),
        sa.Column("fingerprints", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_imports_task_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_imports_task", "imports", ["task_id"], unique=False)
    op.create_table(
        "rollouts",
        sa.Column("id", ID, nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("context_id", ID, nullable=False),
        sa.Column("coordinates", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("stages_completed", sa.Integer(), nullable=True),
        sa.Column("seed", sa.BigInteger(), nullable=True),
        sa.Column("achieved", sa.JSON(), nullable=True),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("search_id", sa.BigInteger(), nullable=True),
        sa.Column("import_id", sa.BigInteger(), nullable=True),
        sa.Column("total_seconds", sa.Double(), nullable=True),
        sa.Column("reset_seconds", sa.Double(), nullable=True),
        sa.Column("policy_seconds", sa.Double(), nullable=True),
        sa.Column("physics_seconds", sa.Double(), nullable=True),
        sa.Column("policy", sa.Text(), nullable=True),
        sa.Column("simulator", sa.Text(), nullable=True),
        sa.Column("scene", sa.Text(), nullable=True),
        sa.Column("assets", sa.Text(), nullable=True),
        sa.Column("created_at", MOMENT, nullable=False),
        _one_of("rollouts", "outcome", "success", "failure", "infeasible"),
        _one_of("rollouts", "purpose", "history", "discovery", "qualification", "confirmation"),
        sa.ForeignKeyConstraint(
            ["context_id"], ["contexts.id"], name=op.f("fk_rollouts_context_id")
        ),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_rollouts_task_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rollouts")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_rollouts_context", "rollouts", ["context_id", "id"], unique=False)
    op.create_index(
        "ix_rollouts_import",
        "rollouts",
        ["import_id"],
        unique=False,
        sqlite_where=sa.text("import_id IS NOT NULL"),
        postgresql_where=sa.text("import_id IS NOT NULL"),
    )
    op.create_index(
        "ix_rollouts_search",
        "rollouts",
        ["search_id", "id"],
        unique=False,
        sqlite_where=sa.text("search_id IS NOT NULL"),
        postgresql_where=sa.text("search_id IS NOT NULL"),
    )
    op.create_index("ix_rollouts_task", "rollouts", ["task_id", "id"], unique=False)
    op.create_table(
        "searches",
        sa.Column("id", ID, nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("context_id", ID, nullable=False),
        sa.Column("pool_id", ID, nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("budget", sa.Integer(), nullable=False),
        sa.Column("qualification", sa.JSON(), nullable=True),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("first_trial_seed", sa.BigInteger(), nullable=False),
        sa.Column("parallelism", sa.Integer(), server_default="0", nullable=False),
        sa.Column("confirmations", sa.Integer(), server_default="0", nullable=False),
        sa.Column("repeats", sa.Integer(), server_default="0", nullable=False),
        sa.Column("extra_repeats", sa.Integer(), server_default="0", nullable=False),
        sa.Column("history_context_ids", sa.JSON(), nullable=True),
        sa.Column("history_last_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("history_size", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("answer", sa.JSON(), nullable=True),
        sa.Column("best_guess", sa.JSON(), nullable=True),
        sa.Column("evidence", sa.JSON(), nullable=True),
        sa.Column("trial_count", sa.Integer(), server_default="0", nullable=False),
        sa.Column("history_rollouts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("discovery_queries", sa.Integer(), server_default="0", nullable=False),
        sa.Column("qualification_queries", sa.Integer(), server_default="0", nullable=False),
        sa.Column("confirmation_rollouts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("infeasible_rollouts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("lost_rollouts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("revision", sa.Integer(), server_default="0", nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("ended_at", MOMENT, nullable=True),
        sa.CheckConstraint(
            "(status = 'accepted') = (answer IS NOT NULL)", name=op.f("ck_searches_answer")
        ),
        _one_of(
            "searches",
            "status",
            "running",
            "paused",
            "accepted",
            "abstained",
            "cancelled",
            "finished",
        ),
        sa.CheckConstraint(
            "discovery_queries + qualification_queries <= budget", name=op.f("ck_searches_budget")
        ),
        sa.ForeignKeyConstraint(
            ["context_id"], ["contexts.id"], name=op.f("fk_searches_context_id")
        ),
        sa.ForeignKeyConstraint(["pool_id"], ["pools.id"], name=op.f("fk_searches_pool_id")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_searches_task_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_searches")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_searches_context", "searches", ["context_id", "task_id", "id"], unique=False
    )
    op.create_index("ix_searches_status", "searches", ["status", "id"], unique=False)
    op.create_index("ix_searches_task", "searches", ["task_id", "id"], unique=False)
    op.create_index(
        "ix_searches_task_status", "searches", ["task_id", "status", "id"], unique=False
    )
    op.create_table(
        "trials",
        sa.Column("id", ID, nullable=False),
        sa.Column("search_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("candidate", sa.Integer(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("stages_completed", sa.Integer(), nullable=True),
        sa.Column("rollout_id", sa.BigInteger(), nullable=True),
        sa.Column("errors", sa.Integer(), server_default="0", nullable=False),
        sa.Column("losses", sa.Integer(), server_default="0", nullable=False),
        sa.CheckConstraint("(state = 'done') = (outcome IS NOT NULL)", name=op.f("ck_trials_done")),
        _one_of("trials", "outcome", "success", "failure", "infeasible"),
        _one_of("trials", "purpose", "history", "discovery", "qualification", "confirmation"),
        _one_of("trials", "state", "queued", "leased", "done", "withdrawn"),
        sa.ForeignKeyConstraint(["search_id"], ["searches.id"], name=op.f("fk_trials_search_id")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_trials_task_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trials")),
        sa.UniqueConstraint("search_id", "number", name=op.f("uq_trials_search_id_number")),
    )
    op.create_index(
        "ix_trials_queue",
        "trials",
        ["task_id", "priority", "search_id", "number"],
        unique=False,
        sqlite_where=sa.text("state = 'queued'"),
        postgresql_where=sa.text("state = 'queued'"),
    )
    op.create_index(
        "ix_trials_rollout",
        "trials",
        ["rollout_id"],
        unique=True,
        sqlite_where=sa.text("rollout_id IS NOT NULL"),
        postgresql_where=sa.text("rollout_id IS NOT NULL"),
    )
    op.create_table(
        "leases",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("trial_id", ID, nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.Column("ended_at", MOMENT, nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("message", sa.Text(), nullable=True),
        _one_of("leases", "state", "active", "reported", "error", "expired", "released", "late"),
        sa.ForeignKeyConstraint(["trial_id"], ["trials.id"], name=op.f("fk_leases_trial_id")),
        sa.ForeignKeyConstraint(["worker_id"], ["workers.id"], name=op.f("fk_leases_worker_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_leases")),
    )
    op.create_index(
        "ix_leases_active",
        "leases",
        ["trial_id"],
        unique=True,
        sqlite_where=sa.text("state = 'active'"),
        postgresql_where=sa.text("state = 'active'"),
    )
