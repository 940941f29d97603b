"""What a task or a context may ask for. Nothing here builds a scene."""

import math
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evis_workers.data import SHIPPED
from evis_workers.errors import SetupError
from evis_workers.robocasa import assets
from evis_workers.robocasa.frame import Frame, Pose
from evis_workers.robocasa.runner import RoboCasaRunner, identity
from evis_workers.robocasa.setup import Stage
from evis_workers.robocasa.skills.catalog import Catalog
from support.robocasa import KITCHEN, lease, shipped

TASKS = ("open-drawer", "open-drawer-scripted", "choose-measuring-cup", "drawer-utensil-sort")
WEIGHTS = SHIPPED / "open-drawer" / "open-drawer.chain"
SETUP = shipped("open-drawer").setup


@pytest.mark.parametrize("name", TASKS)
def test_a_shipped_task_names_the_skills_that_ship(name):
    task = shipped(name)
    stages = RoboCasaRunner().stages(task.setup, task.stages)
    assert identity(skill for _, skill in stages) == task.policy


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"attributes": {"layout": 61}}, "layout: .* 60"),
        ({"attributes": {}}, "layout: Field required"),
        ({"attributes": KITCHEN | {"layuot": 1}}, "layuot.*The fields are layout"),
        ({"setup": SETUP | {"environment": "os.system"}}, "environment"),
        ({"setup": SETUP | {"stages": {"open": {"handoff": "condition"}}}}, "needs `until`"),
        ({"setup": SETUP | {"stages": {"open": {"until": {}}}}}, "`opened` or `closed`"),
        ({"setup": SETUP | {"stages": {"open": {}}}}, "names no skill"),
        ({"stages": ["open", "take"]}, "open, take, but its setup describes open"),
        ({"configuration": {"x": 0.0, "z": 1.0}}, "has x, z"),
        ({"policy": "another"}, "'another', but its skills here are 'learned:open-drawer@"),
    ],
)
def test_a_lease_that_cannot_run_is_refused_with_the_cause(changes, complaint):
    with pytest.raises(SetupError, match=complaint):
        RoboCasaRunner()(lease("open-drawer", **changes))


def test_skill_files_are_read_from_allowed_folders_alone(tmp_path):
    (tmp_path / "allowed").mkdir()
    shutil.copy(WEIGHTS, tmp_path / "allowed" / "mine.chain")
    shutil.copy(WEIGHTS, tmp_path / "other.chain")
    catalog = Catalog([tmp_path / "allowed"])

    assert catalog(Stage(skill="file:mine.chain")).identity == shipped("open-drawer").policy
    for name in ("file:../other.chain", f"file:{tmp_path}/other.chain", "file:*", "math:sin"):
        with pytest.raises(SetupError, match="No skill is called"):
            catalog(Stage(skill=name))
    with pytest.raises(SetupError, match="No skill is called"):
        Catalog()(Stage(skill="file:mine.chain"))


def test_a_damaged_skill_file_is_named(tmp_path):
    (tmp_path / "cut.chain").write_bytes(WEIGHTS.read_bytes()[:500])
    with pytest.raises(SetupError, match=r"cut\.chain"):
        Catalog([tmp_path])(Stage(skill="file:cut.chain"))


def test_stand_ins_never_pass_for_real_assets(tmp_path, monkeypatch):
    monkeypatch.setattr(assets, "package_assets", lambda: tmp_path)
    assert assets.choose_assets(None, cameras=False) == "stand-in"
    assert assets.choose_assets("stand-in", cameras=True) == "stand-in"
    for asked, cameras in (("real", False), (None, True)):
        with pytest.raises(SetupError, match="lacks textures"):
            assets.choose_assets(asked, cameras)

    for part in assets.DOWNLOADED:
        (tmp_path / part / "something").mkdir(parents=True)
    assert assets.choose_assets(None, cameras=True) == "real"
    assert assets.choose_assets("stand-in", cameras=False) == "stand-in"


numbers = st.floats(-3, 3)


@settings(derandomize=True, max_examples=50)
@given(st.builds(Pose, numbers, numbers, numbers), numbers)
def test_a_pose_survives_the_world_and_names_the_side_that_the_robot_sees(pose, turn):
    frame = Frame(np.array([2.0, -1, 0.8]), turn)
    position, heading = frame.in_world(pose)
    assert frame.pose_of(position, heading) == pytest.approx(pose, abs=1e-9)

    leftwards = (frame.origin - position)[:2] @ [-math.sin(heading), math.cos(heading)]
    if abs(leftwards) > 1e-9:
        assert pose.side == ("left" if leftwards > 0 else "right")
