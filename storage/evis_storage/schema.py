"""The tables. A change here needs a migration in evis_migrations."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
)

from evis_storage.names import sort_key

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

OUTCOMES = ("success", "failure", "infeasible")
TRIAL_PURPOSES = ("history", "discovery", "qualification", "confirmation")
PURPOSES = (*TRIAL_PURPOSES, "production")
OPEN_STATUSES = ("running", "paused")

# Only INTEGER is SQLite's row id, and there it already has 64 bits.
Id = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no zone, so it is put back on reading."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(UTC) if value and value.tzinfo else value

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _counter(name: str, kind: Any = Integer) -> Column[Any]:
    return _required(name, kind, server_default="0")


def _flag(name: str) -> Column[Any]:
    return _required(name, Boolean, server_default=false())


def _sort_key() -> Column[Any]:
    # A server's own collation would pass over punctuation, and order names unlike SQLite.
    kind = Text().with_variant(Text(collation="C"), "postgresql")
    return Column(
        "sort_key", kind, default=lambda insert: sort_key(insert.get_current_parameters()["name"])
    )


def _reference(name: str, table: str, *, nullable: bool = False) -> Column[Any]:
    return Column(name, ForeignKey(f"{table}.id"), nullable=nullable)


def _one_of(column: str, *choices: str) -> CheckConstraint:
    # Not IN: SQLite builds a temporary table for it on every insert.
    return CheckConstraint(" OR ".join(f"{column} = '{choice}'" for choice in choices), column)


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    condition = text(where)
    return Index(name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition)


# A space and its candidates. Never changed, so a search outlives an edit of its task's ranges.
pools = Table(
    "pools",
    metadata,
    Column("id", Id, primary_key=True),
    _required("space", Json),
    _required("candidates", Json),
    _required("generated", Boolean),
    sqlite_autoincrement=True,
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Id, primary_key=True),
    _required("name", Text, unique=True),
    _required("policy", Text),
    _required("stages", Json),
    _required("setup", Json),
    _reference("pool_id", "pools"),
    # Grows when rollouts are removed or voided, which outdates every cached copy of the history.
    _counter("history_epoch"),
    Column("retired_at", Moment),
    # The first that a worker reported, to which later reports are held.
    Column("settings", Text),
    # The names of the tasks whose rollouts guide its searches.
    Column("learns_from", Json),
    _sort_key(),
    sqlite_autoincrement=True,
)

contexts = Table(
    "contexts",
    metadata,
    Column("id", Id, primary_key=True),
    _required("name", Text, unique=True),
    _required("attributes", Json),
    _required("features", Json),
    Column("assets", Text),
    # Its rollouts up to this id ran before it was last said to have changed.
    _counter("changed_after", BigInteger),
    Column("retired_at", Moment),
    _sort_key(),
    Index("ix_contexts_sort_key", "sort_key"),
    sqlite_autoincrement=True,
)

# The first fingerprint that a worker reported, to which later reports are held.
scenes = Table(
    "scenes",
    metadata,
    Column("task_id", ForeignKey("tasks.id"), primary_key=True),
    Column("context_id", ForeignKey("contexts.id"), primary_key=True),
    _required("fingerprint", Text),
)

# What is known of the floor. Its id is new each time that it is replaced.
sites = Table(
    "sites",
    metadata,
    Column("id", Id, primary_key=True),
    _reference("task_id", "tasks"),
    _reference("context_id", "contexts"),
    # The free candidates, and the task's pool that they were worked out from.
    _reference("pool_id", "pools"),
    _reference("task_pool_id", "pools"),
    Column("fixture", Json),
    # Its boxes and the robot's footprint.
    _required("layout", Json),
    Column("map", Json),
    # One bit for each blocked cell of the map, in rows from the bottom, under zlib.
    Column("cells", LargeBinary),
    UniqueConstraint("context_id", "task_id"),
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Id, primary_key=True),
    _required("name", Text),
    _required("role", Text),
    _required("digest", Text, unique=True),
    _required("created_at", Moment),
    Column("revoked_at", Moment),
    Column("contexts", Json),
    _one_of("role", "admin", "worker", "read-only", "robot"),
    _partial_index("ix_tokens_name", "name", where="revoked_at IS NULL", unique=True),
)

# A short-lived stand-in for a token, for the dashboard. With no token_id it is the admin token's.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    _reference("token_id", "tokens", nullable=True),
    _required("expires_at", Moment),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    _required("name", Text),
    _reference("token_id", "tokens", nullable=True),
    _required("task_ids", Json),
    # Names, since a worker may be able to run contexts that do not exist yet.
    Column("contexts", Json),
    Column("assets", Text),
    _required("lease_seconds", Double),
    _reference("last_context_id", "contexts", nullable=True),
    _required("last_seen_at", Moment),
    Column("retired_at", Moment),
    Column("last_error", Text),
    Column("last_error_at", Moment),
    Column("registered_at", Moment),
    # Whether its last attempt at a rollout ended with no result.
    _flag("is_failing"),
    Index("ix_workers_name", "name", "registered_at"),
)

imports = Table(
    "imports",
    metadata,
    Column("id", Id, primary_key=True),
    _reference("task_id", "tasks"),
    _required("name", Text),
    _required("digest", Text),
    _required("summary", Json),
    _required("marks", Json),
    _required("fingerprints", LargeBinary),
    _required("created_at", Moment),
    # Set while its rollouts are being written or deleted, when no reader sees them. If nothing
    # has renewed it by this time, they are left over and may be deleted.
    Column("hidden_until", Moment),
    Index("ix_imports_task", "task_id"),
    _partial_index("ix_imports_hidden", "id", "hidden_until", where="hidden_until IS NOT NULL"),
    sqlite_autoincrement=True,
)

# A collection of history is dispatched as a search is, under the method "collect". Its
# budget is its number of poses.
searches = Table(
    "searches",
    metadata,
    Column("id", Id, primary_key=True),
    _reference("task_id", "tasks"),
    _reference("context_id", "contexts"),
    _reference("pool_id", "pools"),
    _required("method", Text),
    _required("budget", Integer),
    Column("qualification", Json),
    _required("seed", BigInteger),
    _required("first_trial_seed", BigInteger),
    _counter("parallelism"),
    _counter("confirmations"),
    _counter("repeats"),
    _counter("extra_repeats"),
    Column("history_context_ids", Json),
    _counter("history_last_id", BigInteger),
    _counter("history_size", BigInteger),
    _required("status", Text),
    Column("reason", Text),
    Column("answer", Json),
    Column("best_guess", Json),
    Column("evidence", Json),
    _counter("trial_count"),
    _counter("history_rollouts"),
    _counter("discovery_queries"),
    _counter("qualification_queries"),
    _counter("confirmation_rollouts"),
    _counter("infeasible_rollouts"),
    _counter("lost_rollouts"),
    _counter("seconds", Double),
    _counter("revision"),
    _required("created_at", Moment),
    Column("ended_at", Moment),
    # Its history leaves out its own context's rollouts up to this id.
    _counter("changed_after", BigInteger),
    Column("key", Text),
    # Whether it abstained and nothing has changed since, so that asking again spends nothing.
    _flag("holds"),
    # Contexts' features by id as they were at its start, kept while it is open.
    Column("features", Json),
    # Whether it has a result that its next trials have yet to be chosen from.
    _flag("awaits_step"),
    Column("max_infeasible", Integer),
    # For each task that it learns from, which rollouts it took and what they weigh.
    Column("linked", Json),
    # How many searches of its task were open at its start.
    _counter("companions"),
    # Its history has since taken in other contexts' rollouts up to this id.
    _counter("shared_last_id", BigInteger),
    _one_of("status", *OPEN_STATUSES, "accepted", "abstained", "cancelled", "finished"),
    CheckConstraint("discovery_queries + qualification_queries <= budget", "budget"),
    CheckConstraint("(status = 'accepted') = (answer IS NOT NULL)", "answer"),
    Index("ix_searches_task", "task_id", "id"),
    Index("ix_searches_context", "context_id", "task_id", "id"),
    Index("ix_searches_task_status", "task_id", "status", "id"),
    Index("ix_searches_status", "status", "id"),
    _partial_index("ix_searches_key", "task_id", "key", where="key IS NOT NULL", unique=True),
    sqlite_autoincrement=True,
)

# A rollout that a search asked for. Each attempt at it is a lease.
trials = Table(
    "trials",
    metadata,
    Column("id", Id, primary_key=True),
    _reference("search_id", "searches"),
    _required("number", Integer),
    _reference("task_id", "tasks"),
    _required("priority", Integer),
    _required("candidate", Integer),
    _required("purpose", Text),
    _required("reason", Text),
    Column("probability", Double),
    _required("state", Text),
    Column("outcome", Text),
    Column("stages_completed", Integer),
    Column("rollout_id", BigInteger),
    _counter("errors"),
    _counter("losses"),
    # Whether an answer's watch has taken it in.
    _flag("watched"),
    # Errors and lost leases that may hide a failure. Resuming does not reset it.
    _counter("possible_failures"),
    # Its search's, when it was chosen.
    _counter("shared_last_id", BigInteger),
    UniqueConstraint("search_id", "number"),
    _one_of("purpose", *TRIAL_PURPOSES),
    _one_of("state", "queued", "leased", "done", "withdrawn"),
    _one_of("outcome", *OUTCOMES),
    CheckConstraint("(state = 'done') = (outcome IS NOT NULL)", "done"),
    _partial_index(
        "ix_trials_queue", "task_id", "priority", "search_id", "number", where="state = 'queued'"
    ),
    _partial_index("ix_trials_rollout", "rollout_id", where="rollout_id IS NOT NULL", unique=True),
)

leases = Table(
    "leases",
    metadata,
    Column("id", Text, primary_key=True),
    _reference("trial_id", "trials"),
    _reference("worker_id", "workers"),
    _required("state", Text),
    _required("started_at", Moment),
    _required("expires_at", Moment),
    Column("ended_at", Moment),
    Column("seconds", Double),
    Column("message", Text),
    _one_of("state", "active", "reported", "error", "expired", "released", "late"),
    _partial_index("ix_leases_active", "trial_id", where="state = 'active'", unique=True),
)

# PostgreSQL runs a trigger for each foreign key and row of a large import or its undoing, so the
# links that an imported rollout never has (search, trial, video), and its import, are not keys.
rollouts = Table(
    "rollouts",
    metadata,
    Column("id", Id, primary_key=True),
    _reference("task_id", "tasks"),
    _reference("context_id", "contexts"),
    # A JSON array in the order of the task's space, held as text to be parsed in bulk.
    _required("coordinates", Text),
    _required("outcome", Text),
    Column("stages_completed", Integer),
    Column("seed", BigInteger),
    Column("achieved", Json),
    _required("purpose", Text),
    Column("source", Text),
    Column("search_id", BigInteger),
    Column("import_id", BigInteger),
    Column("total_seconds", Double),
    Column("reset_seconds", Double),
    Column("policy_seconds", Double),
    Column("physics_seconds", Double),
    Column("policy", Text),
    Column("simulator", Text),
    Column("scene", Text),
    Column("assets", Text),
    _required("created_at", Moment),
    Column("settings", Text),
    # What a robot calls a production run, so that a repeat counts once.
    Column("key", Text),
    Column("void_id", BigInteger),
    _one_of("outcome", *OUTCOMES),
    _one_of("purpose", *PURPOSES),
    Index("ix_rollouts_task", "task_id", "id"),
    Index("ix_rollouts_context", "context_id", "id"),
    _partial_index("ix_rollouts_search", "search_id", "id", where="search_id IS NOT NULL"),
    _partial_index("ix_rollouts_import", "import_id", where="import_id IS NOT NULL"),
    _partial_index("ix_rollouts_void", "void_id", where="void_id IS NOT NULL"),
    _partial_index(
        "ix_rollouts_key", "context_id", "task_id", "key", where="key IS NOT NULL", unique=True
    ),
    sqlite_autoincrement=True,
)

# Rollouts that an operator set aside. `selection` is the request that chose them.
voids = Table(
    "voids",
    metadata,
    Column("id", Id, primary_key=True),
    _required("selection", Json),
    _counter("rollouts", BigInteger),
    _required("created_at", Moment),
    sqlite_autoincrement=True,
)

# A pose given to robots. Only the newest of a task and context can be current.
answers = Table(
    "answers",
    metadata,
    Column("id", Id, primary_key=True),
    _reference("task_id", "tasks"),
    _reference("context_id", "contexts"),
    _reference("search_id", "searches"),
    _required("state", Text),
    Column("cause", Text),
    Column("reason", Text),
    # What its later runs have shown, if that is more than its search did.
    Column("certificate", Json),
    # Its later runs are the rollouts after this id.
    _required("accepted_after", BigInteger),
    # False from a migration until a service has weighed its later runs.
    _flag("judged"),
    # The first run of those that cast the present doubt.
    Column("doubted_from", BigInteger),
    # Once it is withdrawn, searches here leave out this context's rollouts up to this id.
    _counter("changed_after", BigInteger),
    _counter("doubt", Double),
    # All later runs, those of them that EVIS saw happen, and those of them that robots reported.
    *(
        _counter(f"{kind}_{count}", BigInteger)
        for kind in ("later", "fresh", "production")
        for count in ("runs", "successes")
    ),
    _one_of("state", "current", "superseded", "withdrawn"),
    UniqueConstraint("search_id"),
    Index("ix_answers_context", "context_id", "task_id", "id"),
    _partial_index(
        "ix_answers_current", "task_id", "context_id", where="state = 'current'", unique=True
    ),
    sqlite_autoincrement=True,
)

answer_changes = Table(
    "answer_changes",
    metadata,
    Column("id", Id, primary_key=True),
    _reference("answer_id", "answers"),
    _required("event", Text),
    Column("cause", Text),
    _required("reason", Text),
    _required("at", Moment),
    Index("ix_answer_changes_answer", "answer_id", "id"),
    _partial_index("ix_answer_changes_cause", "cause", "answer_id", where="cause IS NOT NULL"),
)

# An answer's later runs in the order watched, each with the totals so far.
answer_runs = Table(
    "answer_runs",
    metadata,
    Column("answer_id", ForeignKey("answers.id"), primary_key=True),
    Column("number", BigInteger, primary_key=True),
    _required("successes", BigInteger),
    _required("doubt", Double),
    _required("at", Moment),
    sqlite_with_rowid=False,
)

videos = Table(
    "videos",
    metadata,
    Column("rollout_id", Id, primary_key=True, autoincrement=False),
    _required("mp4", LargeBinary),
)

# One row, written to learn whether the database can take a write.
readiness = Table(
    "readiness",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _required("filler", LargeBinary),
)

# Running sums of cost, which evis_storage.cost_sums keeps. `axis` is context, method, worker, day
# or history, and `name` is the place on it. Imported history and production runs have rows of
# their own, which are not `spent`.
cost_sums = Table(
    "cost_sums",
    metadata,
    Column("axis", Text, primary_key=True),
    Column("task_id", ForeignKey("tasks.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("spent", Boolean, primary_key=True),
    *(_counter(kind, BigInteger) for kind in (*PURPOSES, "lost", "imported")),
    *(_counter(f"{kind}_seconds", Double) for kind in (*PURPOSES, "lost", "imported")),
    *(_counter(name, BigInteger) for name in ("successes", "failures", "infeasible")),
    *(_counter(name, BigInteger) for name in ("accepted", "abstained")),
    *(_counter(name, BigInteger) for name in ("finished_queries", "finished_budget")),
    # Discoveries that were infeasible, which `discovery` and its seconds leave out.
    _counter("unparked", BigInteger),
    _counter("unparked_seconds", Double),
    _sort_key(),
    Index("ix_cost_sums_name", "axis", "name", "spent"),
    Index("ix_cost_sums_sort_key", "axis", "sort_key", "spent"),
    Index("ix_cost_sums_task_sort_key", "axis", "task_id", "sort_key", "spent"),
    sqlite_with_rowid=False,
)
