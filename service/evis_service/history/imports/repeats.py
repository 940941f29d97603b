"""Decide which rollouts of a file the task has already, and ask where nothing can tell."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection

from evis.logs.identity import MARK
from evis.logs.reading import Findings
from evis.models.imports import ImportOptions
from evis_service import refusals
from evis_service.history import pages
from evis_service.history.imports.overlap import Comparison, Mask, keys_of
from evis_storage import imports
from evis_storage.imports import Origin

_CONTEXTS_NOTED = 20


@dataclass
class Upload:
    """A file that has been read.

    Attributes:
        log: Names the earlier imports of which it is the latest state, once that is found.
    """

    rollouts: pl.DataFrame
    findings: Findings
    options: ImportOptions
    digest: str
    log: int | str | None = None

    def marks(self) -> dict[str, Any]:
        """What is kept with the import, to compare later files with."""
        contexts = self.rollouts["context"].unique().to_list()
        return {
            "format": 2,
            "log": self.log,
            "folder": self.options.folder,
            "where": sorted(self.options.where),
            "template": self.options.context,
            "has_bare_columns": self.findings.has_bare_columns,
            "only_in": contexts if len(contexts) <= _CONTEXTS_NOTED else None,
        }

    def is_at(self, origin: Origin) -> bool:
        """Whether it has the path of that import's file. Format 1 knew only the name."""
        folder = origin.marks.get("folder", self.options.folder)
        names = {PurePosixPath(name).name for name in (origin.name, self.options.name)}
        return folder == self.options.folder and len(names) == 1


def packed_keys(rollouts: pl.DataFrame) -> bytes:
    keys_of(rollouts).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def find_new(connection: Connection, task_id: int, upload: Upload) -> Mask:
    """For each of the file's rollouts, whether the task lacks it."""
    ours, findings = keys_of(upload.rollouts), upload.findings
    new: Mask = np.ones(ours.height, np.bool_)
    length = max(findings.rows, ours["position"][-1] + 1)
    contexts = set(ours["context"].unique())
    if findings.is_export:
        # Each of its rows says when it was first stored, as each stored rollout does.
        ours = ours.with_columns(upload.rollouts["created_at"].alias(f"{MARK}stored"))
        history = _stored_keys(connection, task_id, findings, contexts)
        return (
            ~Comparison(ours.drop(f"{MARK}seed", strict=False), history).equal(new)
            if len(history)
            else new
        )

    logs = _logs(connection, task_id, upload, contexts)
    origins = [origin for log in logs.values() for origin in log]
    if findings.has_bare_columns and not any(o.marks.get("has_bare_columns") for o in origins):
        # No log of this task is laid out so. If it also follows the history, it is a bare export.
        history = _stored_keys(connection, task_id, findings, contexts).head(ours.height)
        if (
            len(history)
            and (same := Comparison(ours, history).at_the_same_positions(length)) is not None
        ):
            new &= ~same
    doubts = []
    for log, its_origins in logs.items():
        if not new.any():
            return new
        origin = its_origins[-1]
        comparison = Comparison(ours, _keys(connection, task_id, findings, its_origins))
        same = comparison.at_the_same_positions(length) if upload.is_at(origin) else None
        if same is not None and (same.any() or origin.digest == upload.digest):
            upload.log, new = log, new & ~same
            continue
        same = comparison.equal(new & comparison.has_identity)
        new = new & ~same
        if origin.digest == upload.digest or comparison.shares_a_trial():
            doubts.append((origin, comparison, same))
    for origin, comparison, same in doubts:
        new = _settle(upload, origin, comparison, same, new) if new.any() else new
    if new.any():
        _check_folders(upload, origins)
    return new


def _settle(upload: Upload, origin: Origin, comparison: Comparison, same: Mask, new: Mask) -> Mask:
    """Apply the user's answer about rollouts that may be an earlier import's, or ask for one."""
    options, earlier = upload.options, f"import {origin.id} ({origin.name})"
    undo = f"To replace that import, first run `evis imports undo {origin.id}`."
    if comparison.has_identity:
        unsure = comparison.contradicted(new)
        cause = f"have the time, run id or seed of a rollout in {earlier}, but another outcome."
    else:
        unsure = comparison.perhaps_repeated(new)
        cause = (
            f"are also in {earlier}, and no time, run id or seed shows if they are the same runs."
        )
    is_reread = origin.digest == upload.digest and origin.marks["where"] == sorted(options.where)
    if is_reread and not (unsure | same).any() and comparison.shares_a_context:
        raise refusals.conflict(
            f"{options.name} is the file of {earlier}, read with other options. {undo} "
            "If these are other rollouts, add --again."
        )
    if options.overlap is None and unsure.any():
        raise refusals.conflict(
            f"{options.name}: {unsure.sum():,} of its {len(new):,} rollouts {cause} Nothing was "
            "stored. If they are the same runs, add --overlap repeat to store only the others. "
            f"If the robot ran them anew, add --overlap new. {undo}"
        )
    return new & ~unsure if options.overlap == "repeat" else new | same & unsure.any()


def _check_folders(upload: Upload, origins: list[Origin]) -> None:
    """Each scene's results.csv, in a folder of its own, must not become one context."""
    template, options = upload.options.context or "", upload.options
    if "{file}" in template and "{folder}" not in template:
        for origin in origins:
            is_namesake = PurePosixPath(origin.name).name == PurePosixPath(options.name).name
            if (
                is_namesake
                and origin.marks.get("template") == template
                and not upload.is_at(origin)
            ):
                raise refusals.conflict(
                    f"{options.name} would get the same context as import {origin.id}, a file of "
                    "that name in another folder. If each folder is a context, use --context "
                    "'{folder}'. If they are one context, give its name with --context."
                )


def _logs(
    connection: Connection, task_id: int, upload: Upload, contexts: set[str]
) -> dict[int | str, list[Origin]]:
    """Earlier imports that may share a context, by their log. Those of this path come first."""
    logs = defaultdict(list)
    for origin in sorted(imports.origins(connection, task_id), key=lambda o: not upload.is_at(o)):
        if not contexts.isdisjoint(origin.marks.get("only_in") or contexts):
            logs[origin.marks.get("log", origin.name) or origin.id].append(origin)
    return logs


def _keys(
    connection: Connection, task_id: int, findings: Findings, log: list[Origin]
) -> pl.DataFrame:
    def parts() -> Iterator[pl.DataFrame]:
        for origin in log:
            if (packed := imports.fingerprints(connection, origin.id)) is None:
                raise refusals.Outdated  # It was undone just now.
            if origin.marks["format"] > 1:
                yield pl.read_parquet(packed)
                continue
            # Format 1 has a word for each position, which is odd if the import stored that rollout.
            positions = np.flatnonzero(np.frombuffer(packed, "<u4") & 1)
            keys = _stored_keys(connection, task_id, findings, None, import_id=origin.id)
            if keys.height != len(positions):
                raise refusals.Outdated
            yield keys.with_columns(position=positions)

    return pl.concat(parts(), how="diagonal")


def _stored_keys(
    connection: Connection,
    task_id: int,
    findings: Findings,
    contexts: set[str] | None,
    **filters: int,
) -> pl.DataFrame:
    columns = ("context", "coordinates", "outcome", "seed", "created_at")
    parts = [
        keys_of(
            page.filter(contexts is None or pl.col("context").is_in(contexts))
            .rename({"seed": f"{MARK}seed", "created_at": f"{MARK}stored"})
            .with_columns(position=0)
        )
        for page in pages.pages(connection, task_id, findings.task.space, columns, **filters)
    ]
    return (
        pl.concat(parts).with_columns(position=pl.int_range(pl.len())) if parts else pl.DataFrame()
    )
