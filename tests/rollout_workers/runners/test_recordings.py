"""Reading recorded rollouts, and replaying them as a worker."""

from datetime import UTC, datetime

import numpy as np
import pytest

from evis import EvisError, Lease
from evis_workers.runners.recordings import Columns, read_recording, shipped_recordings
from evis_workers.runners.replay import ReplayRunner

ROWS = """context,x,outcome,stages_completed
a,0.5,success,2
a,0.5,failure,1
a,0.5,failure,
a,0.5,infeasible,0
a,0.5,error,
a,1.5,infeasible,0
b,1.5,failure,0
"""
# Successes, infeasible, failures at an unknown stage, after no stage, and after one.
COUNTS = [[[1, 1, 1, 0, 1], [0, 1, 0, 0, 0]], [[0, 0, 0, 0, 0], [0, 0, 0, 1, 0]]]


def written(folder, text, name="rollouts.csv"):
    (folder / name).write_text(text)
    return folder


def lease(recording, context, seed=0, **configuration):
    return Lease(
        id="1",
        search=1,
        task=recording.name,
        context=context,
        configuration=configuration,
        seed=seed,
        purpose="discovery",
        expires_at=datetime.now(UTC),
        lease_seconds=60,
        policy="any",
        stages=["open", "take"],
        space=recording.space,
        setup={},
        attributes={},
    )


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "Trial run\n\n" + ROWS.replace(",", ";").replace(".", ",").replace("outcome", "Outcome"),
    ],
)
def test_rows_are_counted_by_context_pose_and_ending(tmp_path, text):
    written(tmp_path, "context,attributes,width\nb,{},0.7\nunused,{},1\n", "contexts.csv")
    recording = read_recording(written(tmp_path, text))
    assert (recording.contexts, recording.stages) == (["a", "b"], 2)
    assert recording.counts.tolist() == COUNTS
    assert (recording.space[0].low, recording.space[0].high) == (0.5, 1.5)
    assert recording.poses.tolist() == [[0.5], [1.5]]
    assert recording.chances[0].tolist() == [[0.25, 0, 0.25, 0.25, 0.25], [0, 1, 0, 0, 0]]
    assert np.array_equal(recording.features, [[np.nan], [0.7]], equal_nan=True)


def test_each_file_may_be_a_context_with_its_own_column_names(tmp_path):
    written(tmp_path, "seed,start,won\n1,3,1\n2,3,0\n", "one.csv")
    written(tmp_path, "seed,start,won\n1,4,1\n", "two.csv")
    recording = read_recording(tmp_path, Columns(outcome="won", dimensions=("start",)))
    assert recording.contexts == ["one", "two"]
    assert recording.chances[..., 0].tolist() == [[0.5, 0], [0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS.replace("a,1.5", "a,left"), r"rollouts.csv: row 7, column 'x': 'left'"),
        (ROWS.replace("outcome", "result"), "no column 'outcome'"),
        (ROWS.replace("failure,1", "failure,99"), "more than the task's 32 stages"),
        ("context,x,seed,outcome\na,1,7,1\n", "name the dimensions"),
        ("context,x,remarks,outcome\na,1,fine,1\n", "name the dimensions"),
        ("context,x,successes\na,1,7\n", "out of how many"),
        ("context,x,outcome\na,1,error\n", "every row was skipped"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(EvisError, match=message):
        read_recording(written(tmp_path, text))


def test_the_shipped_counts_replay_as_described():
    recording = read_recording(shipped_recordings()["open-drawer-ik"])
    assert recording.counts.shape[:2] == (28, 256)
    assert recording.feature_names == ["drawer_width", "drawer_depth", "handle_height"]
    assert recording.chances[0, :2, :2].tolist() == [[13 / 16, 0], [0, 1]]


def test_replay_draws_seeded_outcomes_at_the_nearest_recorded_pose(tmp_path):
    recording = read_recording(written(tmp_path, ROWS))
    run = ReplayRunner([recording])
    reports = [run(lease(recording, "a", seed, x=0.6)) for seed in range(200)]
    assert reports[7] == run(lease(recording, "a", 7, x=0.6))
    endings = [(report.outcome, report.stages_completed) for report in reports]
    assert set(endings) == {("success", 2), ("failure", 1), ("failure", 0), ("failure", None)}
    assert endings.count(("success", 2)) == pytest.approx(50, abs=20)
    assert run(lease(recording, "a", x=1.4)).outcome == "infeasible"
    assert run(lease(recording, "b", x=0.5)).achieved == {"x": 1.5}


def test_replay_names_what_it_has(tmp_path):
    recording = read_recording(written(tmp_path, ROWS))
    with pytest.raises(EvisError, match="only in: a, b"):
        ReplayRunner([recording])(lease(recording, "c", x=1))
    with pytest.raises(EvisError, match=r"only of: .*open-drawer-ik"):
        ReplayRunner()(lease(recording, "a", x=1))
