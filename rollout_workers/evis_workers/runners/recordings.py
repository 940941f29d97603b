"""Recorded rollouts, counted by context and pose, for replay and for benchmarks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evis import Dimension, EvisError, Task, limits, read_task, tables
from evis_workers.data import SHIPPED

# The last axis of `Recording.counts`. Entry FAILED + j is a failure after j completed stages.
SUCCEEDED, INFEASIBLE, FAILED_SOMEWHERE, FAILED = range(4)

_MAIN_FILES = ("rollouts", "outcomes")
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet")
_COUNT_COLUMNS = {"successes": SUCCEEDED, "failures": FAILED_SOMEWHERE, "infeasible": INFEASIBLE}
_MOSTLY_INFEASIBLE = 0.75
_NAME_OUTCOME = "name the outcome column"
_MAX_CELLS = 5_000_000


@dataclass(frozen=True)
class Columns:
    """What a file calls things.

    Attributes:
        context: If there is no such column, each file is one context, named after the file.
        dimensions: By default the task file's, or else every column with no other meaning.
    """

    context: str = "context"
    outcome: str = "outcome"
    stages_completed: str = "stages_completed"
    dimensions: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Recording:
    """One task's rollouts.

    Attributes:
        task: From the `task.yaml` beside the rollouts, if any.
        space: The task's, or else the box around the poses.
        poses: (K, d) in the space's own units, in the order first seen.
        counts: (C, K, FAILED + stages) how the runs of each pose in each context ended.
        features: (C, F) from the `contexts` table beside the rollouts, NaN where unknown.
    """

    name: str
    task: Task | None
    space: list[Dimension]
    contexts: list[str]
    poses: NDArray[np.float64]
    counts: NDArray[np.int64]
    feature_names: list[str]
    features: NDArray[np.float64]

    @property
    def stages(self) -> int:
        return int(self.counts.shape[2]) - FAILED

    @cached_property
    def recorded(self) -> NDArray[np.bool_]:
        """(C, K) whether the pose was run in the context."""
        return np.asarray(self.counts.any(axis=2))

    @cached_property
    def chances(self) -> NDArray[np.float64]:
        """(C, K, FAILED + stages) how a replayed run ends.

        A pose that never succeeded and was infeasible in three runs of four is always infeasible.
        For any other, an infeasible run counts as a failure.
        """
        chances = self.counts / np.maximum(self.counts.sum(axis=2, keepdims=True), 1)
        blocked = (chances[..., INFEASIBLE] >= _MOSTLY_INFEASIBLE) & (chances[..., SUCCEEDED] == 0)
        chances[..., FAILED] += chances[..., INFEASIBLE]
        chances[blocked] = 0.0
        chances[..., INFEASIBLE] = blocked
        return np.asarray(chances)


def shipped_recordings() -> dict[str, Path]:
    """The folders that EVIS ships recorded rollouts in, by task name."""
    folders = sorted(folder for folder in SHIPPED.iterdir() if folder.is_dir())
    return {folder.name: folder for folder in folders if _tables_in(folder, *_MAIN_FILES)}


def read_recording(path: Path | str, columns: Columns | None = None) -> Recording:
    """Read a table, or a folder of them, with a row for each rollout or counts for each pose.

    A folder's table is `rollouts.*` or `outcomes.*`; with neither, all its tables are read.
    """
    path, columns = Path(path), columns or Columns()
    folder = path if path.is_dir() else path.parent
    files = [path]
    if path.is_dir():
        others = [file for file in _tables_in(path) if file.stem.lower() != "contexts"]
        files = _tables_in(path, *_MAIN_FILES)[:1] or others
    task = read_task(folder / "task.yaml") if (folder / "task.yaml").exists() else None
    names = list(columns.dimensions or (axis.name for axis in (task.space if task else ())))
    parts = []
    for file in files:
        with _naming(file):
            table = tables.read_table(file)
            names = names or _unexplained_columns(table, columns)
            parts.append(_runs(table, file.stem, columns, names, task))
    if not sum(part["runs"].sum() for part in parts):
        raise EvisError(f"{path} holds no rollouts.")
    runs = pl.concat(parts)

    contexts = runs["context"].unique(maintain_order=True).to_list()
    poses = runs.select(r"^axis\d+$").unique(maintain_order=True)
    if len(contexts) * len(poses) > _MAX_CELLS:
        raise EvisError(
            f"{path} has {len(poses):,} poses in {len(contexts):,} contexts. A replay needs the "
            f"same poses repeated in each context, and at most {_MAX_CELLS:,} such pairs."
        )
    runs = runs.join(poses.with_row_index("pose"), on=poses.columns)
    rows = runs["context"].replace_strict(contexts, range(len(contexts))).to_numpy()
    ending = runs["ending"].to_numpy()
    stages = len(task.stages) if task else max(1, int(ending.max()) - FAILED + 1)
    counts = np.zeros((len(contexts), len(poses), FAILED + stages), dtype=np.int64)
    np.add.at(counts, (rows, runs["pose"].to_numpy(), ending), runs["runs"].to_numpy())
    points = poses.to_numpy()
    name = task.name if task else path.resolve().stem
    space = _space(names, points, task)
    return Recording(name, task, space, contexts, points, counts, *_features(folder, contexts))


def _tables_in(folder: Path, *stems: str) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in _TABLE_SUFFIXES)
    return [file for file in files if not stems or file.stem.lower() in stems]


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except (tables.TableError, OSError) as error:
        raise tables.TableError(f"{file}: {error}") from error


def _unexplained_columns(table: pl.DataFrame, columns: Columns) -> list[str]:
    tables.require_column(table, columns.outcome, "successes", advice=_NAME_OUTCOME)
    roles = (columns.context, columns.outcome, columns.stages_completed, *_COUNT_COLUMNS)
    explained = {tables.find_column(table, role) for role in roles}
    names = [name for name in tables.column_names(table) if name not in explained]
    wordy = len(table) and any(not table[name].str.contains(r"\d").any() for name in names)
    if wordy or not 1 <= len(names) <= limits.DIMENSIONS or tables.find_column(table, "seed", "id"):
        raise tables.TableError(
            f"cannot tell which of the columns {names} are the pose: name the dimensions, "
            "or put the task's task.yaml beside the table"
        )
    return names


def _runs(
    table: pl.DataFrame, stem: str, columns: Columns, names: list[str], task: Task | None
) -> pl.DataFrame:
    """Rows of context, axis0, axis1, ..., ending, and how many runs ended so."""
    place = pl.DataFrame(
        tables.numbers(table, tables.require_column(table, name)).alias(f"axis{index}")
        for index, name in enumerate(names)
    )
    context = tables.find_column(table, columns.context)
    if context is None and columns.context != Columns.context:
        tables.require_column(table, columns.context)
    place = place.with_columns(context=tables.texts(table, context) if context else pl.lit(stem))
    if tables.find_column(table, "successes") and not tables.find_column(table, columns.outcome):
        tables.require_column(table, "failures")
        return pl.concat(
            place.with_columns(ending=pl.lit(ending, pl.Int64), runs=tables.integers(table, column))
            for name, ending in _COUNT_COLUMNS.items()
            if (column := tables.find_column(table, name))
        )

    outcome_column = tables.require_column(table, columns.outcome, advice=_NAME_OUTCOME)
    outcome = tables.outcomes(table, outcome_column)
    failed = pl.lit(FAILED_SOMEWHERE)
    if column := tables.find_column(table, columns.stages_completed):
        completed = tables.integers(table, column, required=False)
        stages = len(task.stages) if task else limits.STAGES
        impossible = (outcome == "failure") & (completed >= stages)
        tables.refuse(table, column, impossible, f"is too many for a failure in {stages} stage(s)")
        failed = pl.lit((completed + FAILED).fill_null(FAILED_SOMEWHERE))
    other = outcome.replace_strict({"success": SUCCEEDED}, default=INFEASIBLE)
    ending_of_row = pl.when(outcome == "failure").then(failed).otherwise(other).cast(pl.Int64)
    return place.with_columns(ending=ending_of_row, runs=pl.lit(1, pl.Int64)).filter(
        outcome != tables.SKIP
    )


def _space(names: list[str], poses: NDArray[np.float64], task: Task | None) -> list[Dimension]:
    declared = {axis.name: axis for axis in task.space} if task else {}
    return [
        declared.get(name)
        or Dimension.model_construct(name=name, low=low, high=high if high > low else low + 1)
        for name, low, high in zip(names, poses.min(axis=0), poses.max(axis=0), strict=True)
    ]


def _features(folder: Path, contexts: list[str]) -> tuple[list[str], NDArray[np.float64]]:
    for file in _tables_in(folder, "contexts")[:1]:
        with _naming(file):
            table = tables.read_table(file)
            key = tables.require_column(table, "context", "name")
            known = tables.texts(table, key)
            tables.refuse(table, key, ~known.is_first_distinct(), "is listed twice")
            not_features = (key, tables.find_column(table, "attributes"))
            names = [name for name in tables.column_names(table) if name not in not_features]
            values = np.full((len(table) + 1, len(names)), np.nan)
            for index, name in enumerate(names):
                values[:-1, index] = tables.numbers(table, name, required=False).to_numpy()
            rows = {context: row for row, context in enumerate(known)}
            return names, values[[rows.get(context, -1) for context in contexts]]
    return [], np.empty((len(contexts), 0))
