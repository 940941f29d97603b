"""Benchmark problems from recorded rollouts."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from typing import Literal

import numpy as np

from evis import Dimension, EvisError
from evis_benchmarks.search.cases import Case, draw_history, numbered
from evis_search import Space
from evis_search.history import Floats, Ints
from evis_workers.runners.recordings import (
    FAILED,
    INFEASIBLE,
    SUCCEEDED,
    Columns,
    Recording,
    read_recording,
)

Spoiling = Literal["none", "absent", "useless", "misleading"]


@dataclass(frozen=True, eq=False)
class RecordedWorld:
    """Each draw takes history from some contexts and searches all the rest.

    Attributes:
        contexts: How many go into history, at most three quarters of them.
        rollouts: Single rollouts from each, at random poses, repeating only once all are used.
        spoiling: `useless` shuffles history's poses. `misleading` swaps each pose for the one
            of opposite rank in mean success, so that history's best are the worst.
        targets: If given, these are searched and never in history.
    """

    recording: Recording
    contexts: int = 12
    rollouts: int = 48
    spoiling: Spoiling = "none"
    targets: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        counts, name = self.recording.counts, self.recording.name
        runs = counts.sum(axis=2)[counts[..., SUCCEEDED] > 0]
        if len(runs) and np.median(runs) < 3:
            raise EvisError(
                f"Most poses that succeeded in {name} ran fewer than 3 times, so their true "
                "success rates are unknown. Record the same poses with more repeats."
            )

    @property
    def history_contexts(self) -> int:
        return min(self.contexts, 3 * len(self.recording.contexts) // 4)

    def __call__(self, draw: int, rng: np.random.Generator) -> Iterator[Case]:
        recording = self.recording
        order = rng.permutation(len(recording.contexts))
        known, unseen = np.split(order, [self.history_contexts])
        if self.targets:
            is_target = np.isin(np.array(recording.contexts)[order], self.targets)
            known, unseen = order[~is_target][: self.contexts], order[is_target]
        if self.spoiling == "absent":
            known = known[:0]
        poses: Ints = np.array(
            [
                np.resize(rng.permutation(np.flatnonzero(recording.recorded[c])), self.rollouts)
                for c in known
            ],
            dtype=np.int64,
        ).ravel()
        contexts = np.repeat(known, self.rollouts)
        history = draw_history(
            recording.poses[poses], contexts, recording.chances[contexts, poses], rng
        )
        if self.spoiling == "useless":
            poses = rng.permutation(poses)
        if self.spoiling == "misleading":
            by_rank = np.argsort(recording.chances[..., SUCCEEDED].mean(axis=0), kind="stable")
            poses = by_rank[::-1][np.argsort(by_rank)][poses]
        history["configuration"] = recording.poses[poses]
        features = numbered(recording.features)
        for target in np.sort(unseen).tolist():
            name, pool = recording.contexts[target], recording.recorded[target]
            space = Space(recording.space, recording.poses[pool])
            chances = recording.chances[target, pool]
            yield Case(draw, name, target, space, history, features, chances)


def only(recording: Recording, contexts: Collection[str]) -> Recording:
    rows = [row for row, name in enumerate(recording.contexts) if name in contexts]
    names = [recording.contexts[row] for row in rows]
    return replace(
        recording, contexts=names, counts=recording.counts[rows], features=recording.features[rows]
    )


def later_stage_failures(recording: Recording) -> float | None:
    """The share of rollouts that finish the first stage and still fail, every pose run equally."""
    chances: Floats = recording.chances[recording.chances[..., INFEASIBLE] < 1]
    later, whole = chances[:, FAILED + 1 :].sum(), chances[:, SUCCEEDED].sum()
    return float(later / (later + whole)) if recording.stages > 1 and later + whole else None


def read_pi0(folder: Path) -> Recording:
    """The public pi0 SimplerEnv files: a file is a context, and an episode is a start.

    An episode's id encodes the corners that the spoon and the towel start in, and the spoon's yaw.
    """
    columns = Columns(outcome="baseline_success", dimensions=("episode_id",))
    recording = read_recording(folder, columns)
    corners = [(x, y) for x in (-0.235, -0.085) for y in (-0.075, 0.075)]
    starts = np.array(
        [(*a, *b, yaw) for a, b in permutations(corners, 2) for yaw in (0, np.pi / 2)]
    )
    episodes = recording.poses[:, 0]
    if not np.isin(episodes, np.arange(len(starts))).all():
        raise EvisError(f"{folder}: episode_id must be a whole number from 0 to {len(starts) - 1}.")
    names = ("spoon_x", "spoon_y", "towel_x", "towel_y", "spoon_yaw")
    space = [
        Dimension(name=name, low=values.min(), high=values.max())
        for name, values in zip(names, starts.T, strict=True)
    ]
    return replace(recording, name="pi0", space=space, poses=starts[episodes.astype(int)])


def read_act(folder: Path) -> Recording:
    """The public ACT files: a file is a floor, and a start is where the block lies."""
    columns = Columns(outcome="success", dimensions=("target_x", "target_y"))
    return replace(read_recording(folder, columns), name="act")
