"""The demo, as a user runs it."""

import json
import re
import signal
import subprocess
import sys

import pytest

from evis import Client
from evis_cli.commands.demo import DEFAULT_LAYOUTS

DEMO = [sys.executable, "-m", "evis_cli", "demo"]


def test_the_live_demo_prints_one_accepted_search(tmp_path):
    done = subprocess.run(
        [*DEMO, "--json", "--layout", "4", "--seed", "0"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    search = json.loads(done.stdout)
    assert (search["status"], search["evidence"]["successes"]) == ("accepted", 5)
    assert set(search["configuration"]) == {"x", "y", "yaw"}
    assert "live, in RoboCasa365" in done.stderr
    assert "4" in search["context"]
    assert list(tmp_path.iterdir()) == []


def test_the_camera_demo_closes_the_loop_over_the_wire_and_films_it():
    command = [*DEMO, "--camera", "--stay", "--json"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as demo:
        try:
            shown = ""
            while "The dashboard is up" not in shown and (line := demo.stderr.readline()):
                shown += line
            search = json.loads(demo.stdout.readline())
            client = Client(*re.search(r"(http://\S+)/#token=([\w-]+)", shown).groups())
            own = client.rollouts(context=search["context"])
            first = next(each for each in own if each.outcome == "success")
            video = client.video(first.id)
        finally:
            demo.send_signal(signal.SIGINT)
    assert (search["status"], demo.returncode) == ("accepted", 0)
    assert search["history_size"] > 100
    assert first.provenance.policy.startswith("evis-camera@")
    assert "chunk=5" in first.provenance.settings
    assert video[4:8] == b"ftyp"


@pytest.mark.parametrize("task", DEFAULT_LAYOUTS)
def test_a_replay_says_so_and_its_link_signs_in(task):
    command = [*DEMO, "--replay", "--stay", "--task", task]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            shown = ""
            for line in demo.stdout:
                shown += line
                if "The dashboard is up" in line:
                    break
            url, token = re.search(r"(http://\S+)/#token=([\w-]+)", shown).groups()
            client = Client(url, token)
            search = client.search(1)
            own = {rollout.purpose for rollout in client.rollouts(context=search.context)}
        finally:
            demo.send_signal(signal.SIGINT)
    assert "replayed from recordings" in shown
    assert (search.status, demo.returncode) == ("accepted", 0)
    assert own == {"discovery", "qualification"}
    assert search.history_size > 100
