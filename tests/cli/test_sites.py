"""evis site, and the Nav2 examples against stand-ins for the ROS modules."""

import json
import math
import subprocess
import sys

import pytest
from click.testing import CliRunner

from evis import SiteSpec
from evis_cli.main import main
from support.answers import HERE, answered
from support.kitchens import define, work
from support.sites import FIXTURE, KEYS, UNKNOWN, as_file, room
from support.workers import ROOT, running, until


def evis(line, code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_a_site_at_the_terminal(sqlite_client, tmp_path):
    x = answered(sqlite_client).configuration["x"]
    (tmp_path / "room.pgm").write_bytes(as_file(room().clip(None, UNKNOWN)))
    (tmp_path / "room.yaml").write_text(json.dumps(KEYS | {"image": "room.pgm"}))
    here = "-t drawer kitchen"
    evis(f"site set {here} --fixture 2,3,0")
    assert f"y {3 - x:.3f} m  yaw 0.000 rad" in evis(f"answers show {here}")
    assert "Answer 1 is withdrawn" in evis(f"site set {here} --block x={x}:1,y=0:1 --block y=0:0.4")

    on_the_map = f"site set {here} --map {tmp_path / 'room.yaml'} --fixture 2,3,1.57"
    assert "among 0 free starts" in evis(f"{on_the_map} --robot-radius 0.3")
    base = "--footprint [[0.3,0.2],[0.3,-0.2],[-0.3,0]] --footprint-padding 0.05"
    assert "among 128 free starts" in evis(f"{on_the_map} {base} --unknown free")
    shown = json.loads(evis(f"site show {here}"))
    assert (shown["map"]["width"], shown["footprint_padding"]) == (80, 0.05)

    assert "footprint or robot_radius" in evis(on_the_map, 1)
    for bad in ("", "--block x=1", "--block 0:1", "--fixture 1,2", "--footprint [[1"):
        assert "Traceback" not in evis(f"site set {here} {bad}", 2)
    evis(f"site remove {here}")
    assert "no site" in evis(f"site show {here}", 1)


def test_infeasible_attempts_are_capped_and_priced(sqlite_client):
    define(sqlite_client)
    evis("search -t drawer kitchen --max-infeasible 3 --no-wait")
    work(sqlite_client, lambda lease: "infeasible")
    assert "max_infeasible" in evis("resume 1", 3)
    assert "the 3 here took" in evis("costs --rate 40")


ROS = {
    "rclpy.py": "def init(): pass",
    "geometry_msgs/msg.py": "from unittest.mock import Mock as PoseStamped",
    "nav2_simple_commander/robot_navigator.py": """
import enum, math, pathlib, unittest.mock
TaskResult = enum.Enum("TaskResult", "UNKNOWN SUCCEEDED CANCELED FAILED")

class BasicNavigator:
    get_clock = waitUntilNav2Active = isTaskComplete = unittest.mock.Mock()

    def goToPose(self, goal):
        place, turn = goal.pose.position, goal.pose.orientation
        self.result = TaskResult.FAILED if place.x > 2 else TaskResult.SUCCEEDED
        yaw = 2 * math.atan2(turn.z, turn.w)
        pathlib.Path("goal").write_text(f"{goal.header.frame_id} {place.x} {place.y} {yaw}")
        return True

    def getResult(self):
        return self.result
""",
    "robot.py": "def skill(): return True",
}


def test_the_nav2_examples_search_and_then_work_with_stand_ins_for_ros(sqlite_client, tmp_path):
    for name, code in ROS.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    define(sqlite_client, candidates=[{"x": 0.2, "y": 0.5}, {"x": -0.2, "y": 0.5}])
    sqlite_client.put_site(*HERE, SiteSpec(fixture=FIXTURE))
    sqlite_client.start_collection(*HERE, poses=2)

    def example(name, **options):
        command = sys.executable, ROOT / "examples" / "nav2" / name, *HERE, "robot:skill"
        return running(*command, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)}, **options)

    with example("worker.py"), example("start_up.py", stdout=subprocess.PIPE) as job:
        assert job.communicate(timeout=120)[0] == "success\n"
        until(lambda: sqlite_client.collection(1).settled)
    with example("start_up.py") as job:
        assert job.wait(120) == 0
    frame, *goal = (tmp_path / "goal").read_text().split()
    assert (frame, [*map(float, goal)]) == ("map", pytest.approx([1.8, 2.5, math.pi / 2]))
    assert sqlite_client.initiation(*HERE).production.successes == 2
    outcomes = {(r.configuration["x"], r.outcome) for r in sqlite_client.rollouts()}
    assert outcomes == {(0.2, "infeasible"), (-0.2, "success")}
