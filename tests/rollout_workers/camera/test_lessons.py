"""Teaching, trying and recording the camera policy, on rendered frames."""

import json

import numpy as np
from click.testing import CliRunner

from evis_benchmarks.camera.recording import might_be_reliable
from evis_cli.commands.camera import TASKS
from evis_cli.main import main
from evis_skills.camera import demonstrations
from evis_workers.camera import lessons
from evis_workers.camera.teachers import TEACHERS
from evis_workers.data import SHIPPED
from evis_workers.robocasa.rendering import on_all_cores
from evis_workers.runners.recordings import read_recording
from support.robocasa import pictures_after_opening


def evis(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def test_corrections_are_recorded_for_both_stages_of_a_sequence(tmp_path):
    assert tuple(TEACHERS) == TASKS
    one = "--kitchens 1 --episodes 2 --workers 1 --seed 4"
    evis(f"skills camera record {tmp_path}/a.npy -t drawer-utensil-sort --policy v2 {one}")
    rows = demonstrations.read(tmp_path / "a.npy")
    assert [*dict.fromkeys("utensils" in text for text in rows["instruction"])] == [False, True]
    assert set(rows["command"][:, 6]) == {0, 1}
    assert rows["pictures"].std(axis=(2, 3, 4))[:, :2].min() > 10


def test_the_policy_succeeds_with_its_pictures_and_not_without():
    line = "skills camera evaluate v2 -t counter-to-drawer --kitchens 1 --episodes 2 --json"
    seeing, blind = (json.loads(evis(line + more).stdout) for more in ("", " --blank"))
    counts = [each["tasks"]["counter-to-drawer"]["successes"] for each in (seeing, blind)]
    assert counts[0] > counts[1] == 0


def test_an_interval_allows_for_kitchens_that_differ():
    alike = lessons.success_rate([[True, False] * 5] * 6)
    apart = lessons.success_rate([[True] * 10, [False] * 10, []] * 3)
    assert alike[:2] == apart[:2] == (30, 60)
    assert apart.interval[0] < 0.2 < 0.36 < alike.interval[0] < 0.5


def test_a_simplified_kitchen_looks_and_moves_as_the_whole_one_does():
    [(whole, simplified, before)] = on_all_cores(pictures_after_opening, [None], 1)
    assert np.mean(whole != simplified) < 0.01 < 0.1 < np.mean(whole != before)


def test_a_recording_is_what_the_search_benchmark_reads_and_goes_on_where_it_stopped(tmp_path):
    task = (SHIPPED / "camera-open-drawer" / "task.yaml").read_text()
    (tmp_path / "task.yaml").write_text(task.replace("horizon: 200", "horizon: 5"))
    line = f"bench record {tmp_path} --layout 1 --poses 3 --workers 1"
    assert "not evis-camera@" in evis(f"{line} --policy v1").stderr
    assert [evis(line).stdout for _ in range(2)] == [f"Recorded {n} kitchens.\n" for n in (1, 0)]
    recording = read_recording(tmp_path)
    assert recording.counts.sum(axis=2).tolist() == [[2, 2, 2]]
    assert "room_left" in recording.feature_names
    assert len((tmp_path / "default-starts.csv").read_text().splitlines()) == 11
    figures = json.loads(evis(f"bench default-start {tmp_path} --json").stdout)["figures"]
    assert [figures[name] for name in ("abstained", "queries", "evis", "default")] == [1, 15, 0, 0]
    runs = ["success", "failure", "infeasible", "success", "failure"]
    assert [might_be_reliable(runs[:n]) for n in range(6)] == [True] * 5 + [False]
