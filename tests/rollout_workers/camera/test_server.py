"""The shipped policy's server, with openpi's own client and with a worker."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from openpi_client.websocket_client_policy import WebsocketClientPolicy

from evis import EvisError
from evis_workers.policies.addresses import policy_at
from evis_workers.policies.identity import check_fit
from evis_workers.policies.skill import probe
from evis_workers.worker.options import Options
from evis_workers.worker.task_selection import TaskSelector
from support.robocasa import shipped
from support.workers import running

SERVE = sys.executable, "-m", "evis_cli", "skills", "camera", "serve"


@pytest.fixture(scope="module")
def port():
    with running(*SERVE, "--port", "0", stdout=-1) as server:
        yield int(re.search(r":(\d+)$", server.stdout.readline())[1])


def observation(seed, prompt="Open the left drawer."):
    rng = np.random.default_rng(seed)
    keys = "observation/image", "observation/right_image", "observation/wrist_image"
    images = {key: rng.integers(256, size=(7, 7, 3), dtype=np.uint8) for key in keys}
    return {key: image.repeat(32, 0).repeat(32, 1) for key, image in images.items()} | {
        "observation/state": np.array([0.25, 0, 0.6, 1, 0, 0, 0, *[0] * 7, 0.02, -0.02]),
        "prompt": prompt,
    }


def ask(port, request):
    return WebsocketClientPolicy("127.0.0.1", port).infer(request)["actions"]


def test_twenty_openpi_clients_at_once_get_what_each_would_alone(port):
    requests = [observation(seed % 2) for seed in range(20)]
    with ThreadPoolExecutor(20) as pool:
        chunks = list(pool.map(lambda request: ask(port, request), requests))
    assert chunks[0].shape == (5, 12)
    assert all(np.array_equal(chunk, chunks[n % 2]) for n, chunk in enumerate(chunks))
    assert not np.allclose(chunks[0], chunks[1])
    assert not np.allclose(chunks[0], ask(port, observation(0, "Close the right drawer.")))


@pytest.mark.parametrize(
    "change", [{"prompt": 3}, {"observation/state": np.zeros(8)}, {"observation/image": None}]
)
def test_a_bad_request_is_told_so_and_the_server_goes_on(port, change):
    with pytest.raises(RuntimeError, match="not a RoboCasa observation"):
        ask(port, observation(0) | change)
    assert np.isfinite(ask(port, observation(0))).all()


def test_a_port_in_use_is_named(port):
    with running(*SERVE, "--port", str(port), stderr=-1) as second:
        assert f"Cannot listen on 127.0.0.1:{port}" in second.stderr.read()


def test_one_version_is_never_run_for_the_others_task(port, sqlite_client):
    served = probe(policy_at(f"ws://127.0.0.1:{port}"))
    later, earlier = shipped("camera-open-drawer"), shipped("camera-open-drawer-v1")
    for task in (later, earlier):
        sqlite_client.put_task(task.name, task)
    assert TaskSelector(Options(), sqlite_client, served).tasks() == [later.name]
    with pytest.raises(EvisError, match="the server holds"):
        TaskSelector(Options(policy_name=earlier.policy), sqlite_client, served).tasks()
    with pytest.raises(EvisError, match="the server holds"):
        check_fit(earlier.policy, served)
