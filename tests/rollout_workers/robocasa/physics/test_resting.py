"""Leaving resting doors out of a step changes nothing that happens in a whole kitchen."""

from contextlib import nullcontext

import numpy as np
import pytest

from evis_workers.robocasa.embodiment import BASE, MODE
from evis_workers.robocasa.episode import Episode
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.runner import RoboCasaRunner
from support.robocasa import GOOD, KITCHEN, shipped

TASK = shipped("open-drawer")
WHOLE = TASK.setup | {"simplify": False}


@pytest.fixture(scope="module")
def runner():
    return RoboCasaRunner()


@pytest.fixture
def scene(runner):
    return runner.scene(WHOLE, KITCHEN)


@pytest.fixture
def both_ways(scene, monkeypatch):
    """Plays with and without the shortcut. Returns the final joint positions, once they agree."""

    def compare(play):
        play()
        ours, contacts = scene.robot.data.qpos.copy(), scene.robot.data.ncon
        monkeypatch.setattr(scene, "_shortcut", nullcontext)
        play()
        assert ours == pytest.approx(scene.robot.data.qpos, abs=1e-3)
        assert contacts < scene.robot.data.ncon
        return ours

    return compare


def test_the_skill_moves_alike(runner, scene, both_ways):
    def play():
        episode = Episode(scene, 0).run(Pose(**GOOD), runner.stages(WHOLE, TASK.stages))
        assert episode.outcome == "success"

    both_ways(play)


def test_a_robot_that_drives_up_from_afar_is_stopped_by_the_cabinets(scene, both_ways):
    forwards = np.zeros(12)
    forwards[BASE], forwards[MODE] = (1, 0, 0), 1

    def play():
        assert scene.place(Pose(0.6, 1.2, 0), seed=0)
        for _ in range(45):
            scene.step(forwards)
        assert scene.robot.touches_scene()

    both_ways(play)


def test_a_far_door_that_swings_is_not_frozen(scene, both_ways):
    model, data = scene.robot.model, scene.robot.data
    scene.place(Pose(**GOOD), seed=0)
    hinges = [model.joint(j) for j in range(model.njnt) if "doorhinge" in model.joint(j).name]
    door = max(hinges, key=lambda j: np.linalg.norm(data.xanchor[j.id] - scene.frame.origin))

    def play():
        scene.place(Pose(**GOOD), seed=0)
        for step in range(12):
            if step == 3:
                data.qvel[door.dofadr] = 2 * np.sign(door.range.sum())
            scene.step(np.zeros(12))

    assert abs(both_ways(play)[door.qposadr[0]]) > 0.01


def test_a_trial_leaves_every_surface_solid_for_the_next(scene):
    model = scene.robot.model
    scene.place(Pose(**GOOD), seed=0)
    before = model.body_contype.copy(), model.body_conaffinity.copy()
    for _ in range(3):
        scene.step(np.zeros(12))
    assert np.array_equal(before, (model.body_contype, model.body_conaffinity))
