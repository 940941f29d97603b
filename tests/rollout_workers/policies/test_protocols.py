"""What reaches each kind of policy server, and what a broken one is reported as."""

import io
import pickle
import threading
import zipfile
from types import SimpleNamespace

import msgpack
import msgpack_numpy
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evis_workers.policies import wire
from evis_workers.policies.addresses import policy_at
from evis_workers.policies.contract import STATE_WIDTHS, PolicyDown, PolicyError
from evis_workers.policies.skill import CameraSkill, probe
from support.policy_servers import (
    CAMERAS,
    CHUNKS,
    ZeroMQ,
    closed_port,
    openpi,
    replying,
    serving,
    still,
    vla_eval,
)


class Clock:
    """A scene whose frames and states spell out their step and their source."""

    def __init__(self):
        self.steps = 0
        self.rendered = []

    def render(self, camera, size):
        self.rendered.append((self.steps, size))
        return np.full((size, size, 3), (self.steps, CAMERAS.index(camera), 0), np.uint8)

    def state(self):
        return {
            key: np.full(width, self.steps + number / 8, np.float32)
            for number, (key, width) in enumerate(STATE_WIDTHS.items())
        }


def play(skill, scene, steps, instruction="Open the left drawer."):
    skill.begin(scene, None, instruction, 0)
    actions = []
    for _ in range(steps):
        actions.append(skill.act())
        scene.steps += 1
    return np.array(actions)


def counting(calls):
    """Each action says which call made it, its place in the chunk, and its columns."""

    def think(seen):
        calls.append(seen)
        return 1000 * seen.call + 20 * np.arange(50.0)[:, None] + np.arange(12)

    return think


@pytest.mark.parametrize("protocol", CHUNKS)
def test_observations_and_actions_follow_the_makers_loop(protocol):
    chunk, calls, scene = CHUNKS[protocol], [], Clock()
    with serving(protocol, counting(calls)) as url:
        skill = CameraSkill(policy_at(url, chunk=16 if protocol == "vla-eval" else None))
        actions = play(skill, scene, 2 * chunk + 1)
        skill.policy.close()

    call, place = np.divmod(np.arange(2 * chunk + 1), chunk)
    assert np.array_equal(actions, (1000 * call + 20 * place)[:, None] + np.arange(12))
    read = [[0] * 4, [2, 4, 6, 8], [10, 12, 14, 16]] if protocol == "rldx" else None
    read = read or [[0], [chunk], [2 * chunk]]
    for seen, steps in zip(calls, read, strict=True):
        for camera, frames in enumerate(seen.images):
            assert frames[:, 9, 9, :2].tolist() == [[step, camera] for step in steps]
        for number, (key, width) in enumerate(STATE_WIDTHS.items()):
            assert seen.state[key[6:]].tolist() == [steps[-1] + number / 8] * width
        assert seen.instruction == "Open the left drawer."
    assert [step for step, _ in scene.rendered] == sorted([*set(np.ravel(read))] * 3)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 9), st.sets(st.integers(-20, -1), max_size=3))
def test_any_history_gets_its_frames_and_no_others_are_rendered(chunk, earlier):
    offsets, seen, scene = [*sorted(earlier), 0], [], Clock()

    def policy(observation):
        seen.append(observation["video.robot0_eye_in_hand"][:, 0, 0, 0].tolist())
        return np.zeros((9, 12))

    policy.frame_offsets = offsets
    play(CameraSkill(policy_at(policy, chunk)), scene, 25)

    def read(last):
        return [[max(now + back, 0) for back in offsets] for now in range(0, last, chunk)]

    assert seen == read(25)
    assert {step for step, _ in scene.rendered} == {n for n in np.ravel(read(50)) if n < 25}


def test_a_new_stage_changes_the_instruction_within_one_episode():
    calls, scene = [], Clock()
    with serving("rldx", counting(calls)) as url:
        skill = CameraSkill(policy_at(url))
        play(skill, scene, 11, "Open the drawer.")
        play(skill, scene, 6, "Take the cup.")
        play(skill, Clock(), 1, "Open the drawer.")
        skill.policy.close()
    assert [(seen.call, seen.instruction) for seen in calls] == [
        (0, "Open the drawer."),
        (1, "Open the drawer."),
        (2, "Take the cup."),
        (0, "Open the drawer."),
    ]
    assert calls[2].images[0][:, 0, 0, 0].tolist() == [10, 12, 14, 16]


@pytest.mark.parametrize("protocol", ["rldx", "vla-eval"])
def test_workers_that_share_a_server_leave_each_others_episodes_alone(protocol):
    chunk, server = CHUNKS[protocol], ZeroMQ("rldx", counting([]))
    with replying(server) if protocol == "rldx" else vla_eval(counting([])) as url:
        first, second, scene = CameraSkill(policy_at(url)), CameraSkill(policy_at(url)), Clock()
        play(first, scene, 3)
        play(second, Clock(), 2)
        second.policy.close()
        rest = play(first, scene, chunk - 1)[:, 0]
        first.policy.close()
    assert rest.tolist() == [*range(60, 20 * chunk, 20), 1000, 1020]
    assert server.endpoints <= {"get_modality_config", "get_action"}


def test_nvidias_camera_names_are_rendered_large_and_halved():
    calls, scene = [], Clock()
    names = [f"res256_image_{name}" for name in ("side_0", "side_1", "wrist_0")]
    with replying(ZeroMQ("n1.7", counting(calls), cameras=names)) as url:
        skill = CameraSkill(policy_at(url))
        play(skill, scene, 1)
        skill.policy.close()
    assert scene.rendered == [(0, 512)] * 3
    assert [frames[0, 0, 0, 1] for frames in calls[0].images] == [0, 1, 2]


def test_scaled_images_equal_those_of_the_makers_tools():
    import cv2
    from openpi_client.image_tools import resize_with_pad

    from evis_workers.policies.contract import View

    noise = np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)
    skill = CameraSkill(None)
    skill._scene = SimpleNamespace(render=lambda _, size: noise[:size, :size])
    assert np.array_equal(
        skill._look(View("", 256, 224)), resize_with_pad(noise[:256, :256], 224, 224)
    )
    assert np.array_equal(skill._look(View("", 512, 256)), cv2.resize(noise, (256, 256)))


def test_an_openpi_server_that_greets_late_is_still_told_from_vla_eval():
    with openpi(greeting_delay=0.7) as url:
        assert probe(policy_at(url)).kind == "openpi"


def test_vla_eval_without_a_chunk_size_has_its_whole_chunk_executed():
    calls = []
    with vla_eval(counting(calls), chunk_size=None) as url:
        skill = CameraSkill(policy_at(url))
        assert play(skill, Clock(), 51)[-2:, 0].tolist() == [20 * 49, 1000]
        skill.policy.close()


def test_a_chunk_longer_than_vla_evals_is_refused_rather_than_fed_old_frames():
    with vla_eval(chunk_size=4) as url, pytest.raises(PolicyError, match="Is --chunk 16 its"):
        probe(policy_at(url, chunk=16))


def test_a_function_gets_the_gym_observation_and_may_answer_in_named_parts():
    def policy(observation):
        assert observation["video.robot0_agentview_left"].shape == (256, 256, 3)
        assert observation["state.base_rotation"].shape == (4,)
        assert observation["annotation.human.task_description"] == "Open the left drawer."
        return {
            "action.control_mode": [11],
            "action.base_motion": [7, 8, 9, 10],
            "action.gripper_close": [6],
            "action.end_effector_rotation": [3, 4, 5],
            "action.end_effector_position": [0, 1, 2],
        }

    seeds = []
    policy.reset = seeds.append
    assert play(CameraSkill(policy_at(policy)), Clock(), 2).tolist() == [list(range(12))] * 2
    assert seeds == [0]


@pytest.mark.parametrize("scheme", ["tcp", "ws"])
def test_a_dead_server_is_named_with_the_remedy(scheme):
    with closed_port() as port, pytest.raises(PolicyDown, match=f"127.0.0.1:{port}.*Start it"):
        probe(policy_at(f"{scheme}://127.0.0.1:{port}", timeout=0.2))


def test_a_password_in_the_address_stays_out_of_messages():
    with closed_port() as port, pytest.raises(PolicyDown) as raised:
        probe(policy_at(f"ws://me:hunter2@127.0.0.1:{port}/?key=hunter2"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("protocol", ["rldx", "openpi", "vla-eval"])
def test_a_slow_server_times_out_and_the_client_works_again_afterwards(protocol):
    awake = threading.Event()
    with serving(protocol, lambda seen: awake.wait() and still(seen)) as url:
        policy = policy_at(url, timeout=1)
        try:
            with pytest.raises(PolicyDown, match=f"{url} did not answer.*--policy-timeout"):
                probe(policy)
        finally:
            awake.set()
        assert probe(policy).views


def test_many_episodes_leak_no_descriptors():
    with serving("n1.5") as url:
        policy, before = policy_at(url), psutil.Process().num_fds()
        for _ in range(200):
            policy.open(0)
        policy.close()
        assert psutil.Process().num_fds() < before + 50


def test_a_server_that_dies_in_a_call_is_noticed_without_the_timeout():
    with replying(lambda _: None) as url, pytest.raises(PolicyDown, match="it hung up"):
        probe(policy_at(url, timeout=3600))


@pytest.mark.parametrize("protocol", ["rldx", "openpi", "vla-eval"])
@pytest.mark.parametrize(
    ("think", "message"),
    [
        (lambda _: np.zeros((16, 7)), "makes no sense.*shape"),
        (lambda _: np.full((16, 12), np.nan), "NaN"),
        (lambda _: 1 / 0, "division by zero"),
    ],
)
def test_nonsense_is_the_servers_fault(protocol, think, message):
    with serving(protocol, think) as url, pytest.raises(PolicyError, match=message) as raised:
        probe(policy_at(url))
    assert url in str(raised.value)


def test_a_chunk_that_is_too_short_is_refused():
    with openpi(lambda _: np.zeros((3, 12))) as url, pytest.raises(PolicyError, match="gave 3"):
        probe(policy_at(url))


@pytest.mark.parametrize("reply", [b"", b"\xc1", b"\x80", b"\x01", b"\x91" * 5000, b"<html>"])
def test_bytes_that_mean_nothing_are_refused(reply):
    with replying(lambda _: reply) as url, pytest.raises(PolicyError, match="makes no sense"):
        probe(policy_at(url))


def test_a_checkpoint_for_another_robot_is_refused_by_its_keys():
    server = ZeroMQ("n1.6", cameras=["ego_view"])
    with replying(server) as url, pytest.raises(PolicyError, match=r"uses video\.ego_view"):
        probe(policy_at(url))


def test_the_token_comes_from_the_environment(monkeypatch):
    with replying(ZeroMQ("n1.6", token="secret")) as url:
        with pytest.raises(PolicyError, match="Set EVIS_POLICY_TOKEN"):
            probe(policy_at(url))
        monkeypatch.setenv("EVIS_POLICY_TOKEN", "secret")
        assert probe(policy_at(url)).chunk == 8


def test_the_pickle_server_is_refused_with_the_way_round():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as saved:
        saved.writestr("archive/data.pkl", pickle.dumps({"error": "invalid load key"}))
    refused = pytest.raises(PolicyError, match=r"speaks pickle.*vla-eval serve")
    with replying(lambda _: archive.getvalue()) as url, refused:
        probe(policy_at(url))


def test_arrays_of_objects_are_never_unpickled():
    objects, file = np.array([{}], dtype=object), io.BytesIO()
    np.save(file, objects)
    for array in (
        msgpack_numpy.encode(objects),
        {"__ndarray_class__": True, "as_npy": file.getvalue()},
        {"__ndarray__": True, "dtype": "O", "shape": [1], "data": bytes(8)},
    ):
        with pytest.raises(ValueError, match=r"(?i)object"):
            wire.numbers(wire.unpack(msgpack.packb(array)))


def test_one_makers_policy_on_anothers_server_is_refused():
    with openpi() as url:
        skill = CameraSkill(policy_at(url), "RLWRLD/RLDX-1-FT-RC365")
        with pytest.raises(PolicyError, match="the server is openpi"):
            play(skill, Clock(), 1)
        skill.policy.close()


@pytest.mark.parametrize("where", ["gpu-box:5555", "http://gpu-box", "tcp://", "tcp://a:b", ""])
def test_an_address_of_another_form_names_the_valid_ones(where):
    with pytest.raises(PolicyError, match="tcp://HOST:PORT"):
        policy_at(where)
