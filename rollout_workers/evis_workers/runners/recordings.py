"""Recorded rollouts, counted by context and pose, for replay and for benchmarks."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evis import Dimension, EvisError, Task, limits, read_task
from evis.logs.columns import FIELDS
from evis.logs.contexts import read_descriptions
from evis.logs.reading import open_log, read_rollouts
from evis.models.imports import ImportOptions
from evis.tables.files import read_table
from evis.tables.table import Table, TableError, within
from evis_workers.data import SHIPPED

# The last axis of `Recording.counts`. Entry FAILED + j is a failure after j completed stages.
SUCCEEDED, INFEASIBLE, FAILED_SOMEWHERE, FAILED = range(4)

_MAIN_FILES = ("rollouts", "outcomes")
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx")
_MOSTLY_INFEASIBLE = 0.75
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
    def configurations(self) -> list[dict[str, float]]:
        names = [axis.name for axis in self.space]
        return [dict(zip(names, pose, strict=True)) for pose in self.poses.tolist()]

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
    parts = []
    for file in files:
        with within(file):
            parts.append(_runs(file, columns, task))
    if not sum(map(len, parts)):
        raise EvisError(f"{path} holds no rollouts.")
    names = parts[0]["coordinates"].struct.fields
    if any(sorted(part["coordinates"].struct.fields) != sorted(names) for part in parts):
        raise EvisError(f"The tables in {path} do not all have the dimensions {names}.")
    axes = [pl.col("coordinates").struct[name].alias(str(i)) for i, name in enumerate(names)]
    runs = pl.concat(part.select("context", "ending", *axes) for part in parts)

    contexts = runs["context"].unique(maintain_order=True).to_list()
    poses = runs.drop("context", "ending").unique(maintain_order=True)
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
    np.add.at(counts, (rows, runs["pose"].to_numpy(), ending), 1)
    points = poses.to_numpy()
    name = task.name if task else path.resolve().stem
    space = _space(names, points, task)
    return Recording(name, task, space, contexts, points, counts, *_features(folder, contexts))


def _tables_in(folder: Path, *stems: str) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in _TABLE_SUFFIXES)
    return [file for file in files if not stems or file.stem.lower() in stems]


def _runs(file: Path, columns: Columns, task: Task | None) -> pl.DataFrame:
    """Each rollout's `context`, `coordinates` and `ending`."""
    fields = ("context", "outcome", "stages_completed")
    mapped = {f: getattr(columns, f) for f in fields if getattr(columns, f) != f}
    log = open_log(file, ImportOptions(task="recording", map=mapped))
    if columns.dimensions or not task:
        mapped |= {name: name for name in columns.dimensions or _unexplained(log, mapped)}
    template = None if "context" in mapped or log.find("context") else "{file}"
    options = ImportOptions(task="recording", name=file.name, map=mapped, context=template)
    rollouts, findings = read_rollouts(log, options, None if columns.dimensions else task)
    completed = pl.col("stages_completed") if "stages_completed" in findings.columns else None
    failed = pl.coalesce(pl.lit(FAILED) + completed, FAILED_SOMEWHERE)
    outcome = pl.col("outcome")
    ending = pl.when(outcome == "failure").then(failed).when(outcome == "success").then(SUCCEEDED)
    return rollouts.cast({"context": pl.String}).with_columns(
        ending=ending.otherwise(INFEASIBLE).cast(pl.Int64)
    )


def _unexplained(log: Table, mapped: dict[str, str]) -> list[str]:
    log.require(mapped.get("outcome", "outcome"), *FIELDS["outcome"], "successes")
    known = [*mapped.values(), *(name for names in FIELDS.values() for name in names)]
    explained = {log.find(name) for name in known}
    names = [name for name in log.columns if name not in explained]
    is_wordy = any(not log.cells(name).str.contains(r"\d").any() for name in names)
    if is_wordy or not 1 <= len(names) <= limits.DIMENSIONS or log.find("seed", "id"):
        raise TableError(
            f"cannot tell which of the columns {names} are the pose: name the dimensions, "
            "or put the task's task.yaml beside the table"
        )
    return names


def _space(names: list[str], poses: NDArray[np.float64], task: Task | None) -> list[Dimension]:
    declared = {axis.name: axis for axis in task.space} if task else {}
    return [
        declared.get(name)
        or Dimension.model_construct(name=name, low=low, high=high if high > low else low + 1)
        for name, low, high in zip(names, poses.min(axis=0), poses.max(axis=0), strict=True)
    ]


def _features(folder: Path, contexts: list[str]) -> tuple[list[str], NDArray[np.float64]]:
    described = {}
    for file in _tables_in(folder, "contexts")[:1]:
        with within(file):
            described = {
                n: spec.features for n, spec in read_descriptions(read_table(file)).items()
            }
    names = list(dict.fromkeys(name for features in described.values() for name in features))
    values = [[described.get(c, {}).get(name, np.nan) for name in names] for c in contexts]
    return names, np.array(values)
