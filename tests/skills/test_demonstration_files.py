"""Users' own HDF5 files and transition points."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

from evis_skills import BadDemonstrations, Identity, SkillError, record
from evis_skills.hdf5 import read_demonstrations, write_demonstrations
from evis_skills.layout import columns
from evis_skills.transitions import read_transitions
from support.skills import Errand


@pytest.fixture
def path(tmp_path):
    """Eleven demonstrations of 20 steps, as robomimic writes them."""
    with h5py.File(tmp_path / "own.hdf5", "w") as file:
        file["mask/train"] = [b"demo_0"]
        for index in range(11):
            demo = file.create_group(f"data/demo_{index}")
            demo["actions"] = np.full((20, 7), index)
            demo["obs/eef_pos"] = np.ones((20, 3))
            demo["obs/contact"] = np.zeros(20, bool)
            demo["obs/camera_image"] = np.zeros((20, 4, 4, 3), np.uint8)
            demo.attrs["transitions"] = [5, 12]
    return tmp_path / "own.hdf5"


def change(path, key, value):
    with h5py.File(path, "a") as file:
        file.pop(key, None)
        if value is not None:
            file[key] = value


def test_a_robomimic_file_is_read_in_order_without_its_images(path):
    dataset = read_demonstrations(path)
    assert dataset.layout == {"contact": 1, "eef_pos": 3}
    assert [demo.actions[0, 0] for demo in dataset.demonstrations] == list(range(11))
    assert dataset.demonstrations[0].states[0].tolist() == [0, 1, 1, 1]
    assert len(dataset.subtasks) == 3


def test_written_demonstrations_come_back_whole(tmp_path):
    written = replace(record(Errand(), 3), identity=Identity((3,), (1,)))
    write_demonstrations(written, tmp_path / "a.hdf5")
    read = read_demonstrations(tmp_path / "a.hdf5")
    for name in ("subtasks", "identity", "layout", "environment"):
        assert getattr(read, name) == getattr(written, name)
    for one, other in zip(read.demonstrations, written.demonstrations, strict=True):
        np.testing.assert_array_equal(one.states, other.states)
        np.testing.assert_array_equal(one.actions, other.actions)
        assert one.transitions == other.transitions
    reordered = read_demonstrations(tmp_path / "a.hdf5", observations=["to_shop", "position"])
    assert reordered.identity.velocities == (1,)


@pytest.mark.parametrize("points", [[5, 12], [5.0, 12.0], [0, 5, 12], [0, 5, 12, 19], [5, 12, 20]])
def test_the_start_and_end_may_be_listed(path, points):
    change(path, "data/demo_3/transitions", points)
    assert read_demonstrations(path).demonstrations[3].transitions == (5, 12)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("transitions", [12, 5], "demo_0: transition points must increase, but 5 follows 12"),
        ("transitions", [5, 5], "must increase"),
        ("transitions", [5, 21], "point 21 is out of range: with 20 steps"),
        ("transitions", [-1, 5], "point -1 is out of range"),
        ("transitions", [5], "demo_0 has 1 transition points, but 3 sub-tasks need 2"),
        ("transitions", [5, 7.5], "7.5 is not a step number"),
        ("transitions", np.zeros(200), "not a label for every step"),
        ("transitions", [b"5"], "not numbers"),
        ("actions", None, "demo_0 has no 'actions'; it has obs"),
        ("actions", np.zeros((19, 7)), r"obs/contact has shape \(20, 1\), not \(19, 1\)"),
        ("actions", np.zeros((20, 6)), "7 action columns, but demo_0 has 4 and 6"),
        ("obs/eef_pos", np.full((20, 3), np.nan), "states hold nan at step 0, column 1"),
        ("obs", np.zeros(3), "is not a group"),
    ],
)
def test_a_fault_is_named(path, key, value, message):
    change(path, f"data/demo_0/{key}", value)
    with pytest.raises(BadDemonstrations, match=message):
        read_demonstrations(path)


def test_separate_points_must_match_the_demonstrations(path):
    points = {f"demo_{index}": [7] for index in range(11)}
    assert read_demonstrations(path, transitions=points).demonstrations[0].transitions == (7,)
    with pytest.raises(BadDemonstrations, match="points for 'demo_11'"):
        read_demonstrations(path, transitions=points | {"demo_11": [7]})
    del points["demo_4"]
    with pytest.raises(BadDemonstrations, match="demo_4 has no transition points"):
        read_demonstrations(path, transitions=points)


@pytest.mark.parametrize("how", ["external link", "soft link", "virtual", "external storage"])
def test_data_in_another_file_is_not_read(path, tmp_path, how):
    other, key = str(tmp_path / "other.hdf5"), "data/demo_0/actions"
    with h5py.File(other, "w") as file:
        file["actions"] = np.zeros((20, 7))
    with h5py.File(path, "a") as file:
        del file[key]
        if how == "external link":
            file[key] = h5py.ExternalLink(other, "actions")
        elif how == "soft link":
            file["outside"] = h5py.ExternalLink(other, "/")
            file[key] = h5py.SoftLink("/outside/actions")
        elif how == "virtual":
            layout = h5py.VirtualLayout((20, 7), float)
            layout[:] = h5py.VirtualSource(other, "actions", (20, 7))
            file.create_virtual_dataset(key, layout)
        else:
            file.create_dataset(key, (20, 7), np.uint8, external=other)
    with pytest.raises(BadDemonstrations, match="store the data itself"):
        read_demonstrations(path)


def test_a_small_file_that_declares_a_huge_table_is_refused(path):
    with h5py.File(path, "a") as file:
        del file["data/demo_0/actions"]
        file.create_dataset("data/demo_0/actions", (10**11, 7), float, chunks=(100, 7))
    with pytest.raises(BadDemonstrations, match="passes the limit"):
        read_demonstrations(path)


def test_another_kind_of_file_is_refused(path):
    path.write_text("step,x\n")
    with pytest.raises(BadDemonstrations, match="not a readable HDF5 file"):
        read_demonstrations(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_points_are_read_however_an_editor_saved_them(tmp_path, encoding):
    (tmp_path / "p.json").write_text('\r\n{"demo_0": [5, 12]}\r\n', encoding=encoding)
    assert read_transitions(tmp_path / "p.json") == {"demo_0": [5, 12]}


@pytest.mark.parametrize(
    "text", ["[5]", "demo_0,5", '{"a": [1], "a": [2]}', pytest.param("[" * 10**5, id="deep")]
)
def test_other_points_files_are_refused(tmp_path, text):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(BadDemonstrations, match="Expected JSON such as"):
        read_transitions(tmp_path / "p.json")


def test_columns_are_chosen_by_name_or_number():
    layout = {"pos": 3, "object": 4}
    assert columns(layout, ["object"]) == (3, 4, 5, 6)
    assert columns(layout, ["object[1:3]", "0"]) == (0, 4, 5)
    assert columns(layout, ["-1", "pos[-1]", "0:2"]) == (0, 1, 2, 6)
    for bad in ("vel", "vel[0]", "pos[3]", "pos[2:1]", "7", "-8", "pos[0"):
        with pytest.raises(SkillError):
            columns(layout, [bad])
