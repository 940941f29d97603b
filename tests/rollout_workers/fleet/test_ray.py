"""`evis worker --ray` on a real, local Ray cluster."""

import os
import secrets
import signal
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from evis import ContextSpec
from evis_benchmarks.service.processes import free_port
from evis_cli.main import main
from support.kitchens import define
from support.policy_servers import closed_port
from support.workers import evis_worker, running, started, until


@pytest.fixture
def cluster(monkeypatch):
    """One node with two CPUs and one make-believe GPU. It talks to nothing but loopback."""
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        # Without this file Ray asks cloud metadata addresses where it is, statistics on or off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            # Even with statistics off, Ray posts that they are off. This is no URL, so it cannot.
            "RAY_USAGE_STATS_REPORT_URL": "nowhere",
            # Off, Ray takes loopback for its address rather than probing a public one.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        port = free_port()
        with running(
            *(Path(sys.executable).with_name("ray"), "start", "--head", "--block"),
            *("--node-ip-address=127.0.0.1", f"--port={port}", "--include-dashboard=false"),
            *("--num-cpus=2", "--num-gpus=1", f"--object-store-memory={80 * 2**20}"),
            *("--disable-usage-stats", "--no-monitor"),
            stdout=-1,
            env={"PYTHONUNBUFFERED": "1"},
        ) as head:
            assert any("Ray runtime started" in line for line in head.stdout)
            yield f"127.0.0.1:{port}"


def test_ray_places_workers_and_restarts_one_killed_in_a_search(sqlite_client, cluster, tmp_path):
    define(sqlite_client)
    sqlite_client.put_context("kitchen", ContextSpec(attributes={"folder": str(tmp_path)}))
    search = sqlite_client.start_search("drawer", "kitchen", method="sobol", parallelism=2).id
    with evis_worker(
        *("support.workers:gated", "--task", "drawer", "--lease-seconds", "4"),
        *("--ray", cluster, "-n", "2", "--gpus", "0.5", "--cpus", "0.5"),
    ) as driver:
        until(lambda: len(started(tmp_path)) == 2, 300)
        children = list(map(psutil.Process, started(tmp_path)))
        assert [child.environ()["CUDA_VISIBLE_DEVICES"] for child in children] == ["0", "0"]

        os.kill(children[0].ppid(), signal.SIGKILL)
        # The other worker is still held at the gate, so only a restarted one can take this.
        until(lambda: len(started(tmp_path)) == 3, 300)
        (tmp_path / "go").touch()
        ended = sqlite_client.wait(search, 120)
        driver.terminate()
        assert driver.wait(120) == 0
    assert ended.status == "accepted"
    assert ended.cost.lost >= 1

    with evis_worker(
        "no_such_module:run", "--task", "drawer", "--ray", cluster, stderr=-1
    ) as unfit:
        assert "No module named 'no_such_module'" in unfit.communicate(timeout=300)[1]
    assert unfit.returncode == 1


def test_a_cluster_that_is_not_there_is_named_at_once(sqlite_client):
    with closed_port() as port:
        result = CliRunner().invoke(main, ["worker", "--ray", f"127.0.0.1:{port}"])
    assert result.exit_code == 1
    assert f"No Ray cluster answers at 127.0.0.1:{port}" in result.output
