"""The columns that a log may have. An export uses the same names as the API's JSON."""

from collections.abc import Sequence

FORMAT_COLUMN = "evis_format"
FORMAT = 1

# Each holds JSON, and only in the first row of the file or of the context.
TASK_DEFINITION = "task_definition"
CONTEXT_DEFINITION = "context_definition"

# The file's column for each of these columns of `rollouts`.
TIMINGS = {f"{part}_seconds": f"timings.{part}" for part in ("total", "reset", "policy", "physics")}
PROVENANCE = {
    part: f"provenance.{part}" for part in ("policy", "simulator", "scene", "assets", "settings")
}

# Each field that an import reads, and the columns in which it looks for it unless told.
FIELDS = {
    "context": ("context", "user_attrs_context"),
    "outcome": ("outcome", "success", "is_success", "metrics.success"),
    "successes": ("successes",),
    "failures": ("failures",),
    "infeasible": ("infeasible",),
    "trials": ("trials", "attempts"),
    "count": (),
    "state": (),
    "error": ("error", "error_message", "exception", "traceback", "crashed"),
    "task": ("task",),
    "policy": ("policy",),
    "stages_completed": ("stages_completed",),
    "seed": ("seed",),
    "time": (),
    "run": ("run_id", "rollout_id", "uuid"),
    "seconds": ("timings.total", "seconds", "elapsed_sec"),
    "source": ("source",),
    **{name: (name,) for name in (*list(TIMINGS.values())[1:], *PROVENANCE.values())},
    **{name: (name,) for name in (TASK_DEFINITION, CONTEXT_DEFINITION, FORMAT_COLUMN)},
}

OPTUNA_PREFIXES = ("params_", "params.", "Param ")
PREFIXES = ("configuration.", *OPTUNA_PREFIXES)

MOMENT = "%Y-%m-%dT%H:%M:%S%.6fZ"


def dimension_columns(dimensions: Sequence[str]) -> list[str]:
    """Their own names, unless one of those could be taken for another column."""
    taken = {
        "purpose",
        "created_at",
        "count",
        "state",
        "status",
        *(name for own in FIELDS.values() for name in own),
    }
    clash = any(name.casefold() in taken or "." in name or "__" in name for name in dimensions)
    return [f"configuration.{name}" if clash else name for name in dimensions]


def bare_columns(dimensions: Sequence[str]) -> list[str]:
    return ["context", *dimension_columns(dimensions), "outcome", "stages_completed"]
