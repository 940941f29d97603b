"""A runner that draws outcomes from recorded rollouts, for machines with no simulator."""

from collections.abc import Iterable

import numpy as np

from evis import EvisError, Lease, Provenance, Report
from evis_workers.errors import unrelated_errors
from evis_workers.runners.recordings import (
    FAILED,
    INFEASIBLE,
    SUCCEEDED,
    Recording,
    read_recording,
    shipped_recordings,
)


class ReplayRunner:
    """Ends each rollout as the nearest recorded pose ended in that context, by the lease's seed.

    Args:
        recordings: Each serves the task of its name. By default, those that EVIS ships.
    """

    def __init__(self, recordings: Iterable[Recording] | None = None) -> None:
        self._loaded = {recording.name: recording for recording in recordings or ()}
        self._unread = shipped_recordings() if recordings is None else {}
        self.tasks = sorted({*self._loaded, *self._unread})

    def recording(self, task: str) -> Recording:
        if task not in self.tasks:
            raise EvisError(f"There is no recording of {task!r}, only of: {', '.join(self.tasks)}.")
        if task not in self._loaded:
            self._loaded[task] = read_recording(self._unread[task])
        return self._loaded[task]

    @unrelated_errors()
    def __call__(self, lease: Lease) -> Report:
        recording = self.recording(lease.task)
        if lease.context not in recording.contexts:
            raise EvisError(
                f"{lease.task!r} was not recorded in {lease.context!r}, "
                f"only in: {', '.join(recording.contexts)}."
            )
        names = [axis.name for axis in recording.space]
        if set(names) != set(lease.configuration):
            raise EvisError(f"{lease.task!r} was recorded over {names}, not this task's space.")
        context = recording.contexts.index(lease.context)
        gaps = recording.poses - [lease.configuration[name] for name in names]
        distances = np.linalg.norm(gaps / [a.high - a.low or 1 for a in recording.space], axis=1)
        pose = np.where(recording.recorded[context], distances, np.inf).argmin()
        chances = recording.chances[context, pose]
        ending = int(np.random.default_rng(lease.seed).choice(len(chances), p=chances))

        policy = recording.task.policy if recording.task else None
        provenance = Provenance(policy=policy, simulator="replay of recorded rollouts")
        if ending == INFEASIBLE:
            return Report(outcome="infeasible", provenance=provenance)
        completed = ending - FAILED if ending >= FAILED else None
        return Report(
            outcome="success" if ending == SUCCEEDED else "failure",
            stages_completed=len(lease.stages) if ending == SUCCEEDED else completed,
            achieved=dict(zip(names, recording.poses[pose].tolist(), strict=True)),
            provenance=provenance,
        )
