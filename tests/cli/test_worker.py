"""`evis worker` around a person, a user's function and the recordings."""

import math
import os
import signal
import sys

import pytest
from click.testing import CliRunner

from evis import ContextSpec, EvisError, read_task
from evis_cli.main import main
from evis_workers.errors import Stopped
from evis_workers.fleet import local
from evis_workers.worker import launch
from support.kitchens import define
from support.workers import ROOT, evis_worker, running, started, until

GATED = ("support.workers:gated", "--task", "drawer")


def invoke(*arguments, **options):
    return CliRunner().invoke(main, ["worker", *arguments], **options)


def gated_search(client, folder, **options):
    define(client)
    client.put_context("kitchen", ContextSpec(attributes={"folder": str(folder)}))
    return client.start_search("drawer", "kitchen", method="sobol", **options).id


def mug_search(client, **options):
    client.put_task("pick-mug", read_task(ROOT / "examples/tasks/pick-mug.yaml"))
    client.put_context("lab")
    return client.start_search("pick-mug", "lab", **options).id


def test_the_example_robot_finds_a_start(sqlite_client):
    search = mug_search(sqlite_client)
    with running(sys.executable, ROOT / "examples/own_robot.py") as robot:
        pose = sqlite_client.wait(search, 120).configuration
    assert (pose["x"] - 0.1) ** 2 + (pose["y"] - 0.55) ** 2 < 0.2**2
    assert robot.returncode == 0
    assert next(sqlite_client.rollouts()).provenance.policy == "mug-picker-v1"


def test_an_operator_types_outcomes_and_stages(sqlite_client):
    search = mug_search(sqlite_client, method="sobol")
    typed = [
        *("", "yes", "F", "3", "2", "y"),  # Slips, then a failure in the second stage.
        *("s", "n", "i", ""),  # A success, taken back: it was infeasible.
        *("u", "no Wi-Fi", ""),
        *("e", "battery flat", ""),
        *("success", ""),
        "q",
    ]
    result = invoke("--manual", "--task", "pick-mug", input="\n".join(typed) + "\n")
    assert result.exit_code == 0, result.output
    ended = sqlite_client.search(search)
    done = [(trial.outcome, trial.stages_completed) for trial in ended.trials if trial.outcome]
    assert done == [("failure", 1), ("infeasible", 0), ("success", 2)]
    assert f"x  {ended.trials[0].configuration['x']:+.4g} m" in result.output
    assert next(sqlite_client.workers()).last_error == "battery flat"
    assert "Record unrelated error?" in result.output
    assert {each.provenance.policy for each in sqlite_client.rollouts()} == {"mug-picker-v1"}
    assert "leased" not in {trial.state for trial in ended.trials}


def test_a_persons_lease_is_long_and_the_end_of_input_hands_it_back(sqlite_client, monkeypatch):
    from evis_workers.runners import manual

    search, leases = mug_search(sqlite_client), []
    monkeypatch.setattr(manual, "_show", leases.append)
    assert invoke("--manual", "--task", "pick-mug", input="").exit_code == 0
    assert leases[0].lease_seconds == 3600
    assert [trial.state for trial in sqlite_client.search(search).trials] == ["queued"]


def test_sigterm_lets_the_rollout_finish(sqlite_client, tmp_path):
    search = gated_search(sqlite_client, tmp_path)
    with evis_worker(*GATED, stderr=-1) as worker:
        until(lambda: started(tmp_path))
        worker.terminate()
        until(lambda: "Stopping" in worker.stderr.readline())
        (tmp_path / "go").touch()
        assert worker.wait() == 0
    assert sqlite_client.search(search).queries == 1


@pytest.mark.parametrize("count", ["1", "2"])
def test_sigterm_hands_back_what_outlasts_the_grace(sqlite_client, tmp_path, count):
    search = gated_search(sqlite_client, tmp_path)
    with evis_worker(*GATED, "--grace", "0.1", "-n", count) as worker:
        until(lambda: started(tmp_path))
        worker.terminate()
        assert worker.wait() == 0
    assert [trial.state for trial in sqlite_client.search(search).trials] == ["queued"]
    assert len(list(tmp_path.glob("*.cleaned-up"))) == 1


@pytest.mark.parametrize(
    ("arguments", "deadline"),
    [("-n 2", math.inf), ("--recycle 5", math.inf), ("-n 2 --deadline 30", 30)],
)
def test_a_function_is_killed_at_no_deadline_but_the_operators(monkeypatch, arguments, deadline):
    given = set()

    def note(build, deadline, recycle, abort):
        given.add(deadline)
        raise Stopped

    monkeypatch.setattr(launch, "Subprocess", note)
    assert invoke(*GATED, *arguments.split()).exit_code == 0
    assert given == {deadline}


def test_the_options_of_a_policy_and_of_own_skills_reach_the_worker(monkeypatch, tmp_path):
    given = []
    monkeypatch.setattr(local, "work", lambda options, *_: given.append(options))
    invoke("--policy", "ws://127.0.0.1:1", "--policy-timeout", "3", "--chunk", "4")
    invoke("--skills", str(tmp_path))
    assert (given[0].policy_timeout, given[0].chunk) == (3, 4)
    assert given[1].skill_folders == (tmp_path.resolve(),)


def test_a_fault_in_one_worker_lets_the_others_functions_finish(monkeypatch):
    aborted = []

    def work(options, client, stop, abort):
        if options.name == "box-1":
            raise EvisError("the token is revoked")
        stop.wait(60)
        aborted.append(abort.wait(0.5))

    monkeypatch.setattr(local, "work", work)
    result = invoke(*GATED, "-n", "2", "--name", "box")
    assert (result.exit_code, aborted) == (1, [False])
    assert "revoked" in result.output


def test_a_local_fleet_works_at_once_and_outlives_a_killed_member(sqlite_client, tmp_path):
    search = gated_search(sqlite_client, tmp_path, parallelism=2)
    with evis_worker(*GATED, "-n", "2", "--name", "box"):
        until(lambda: len(started(tmp_path)) == 2)
        os.kill(started(tmp_path)[0], signal.SIGKILL)
        until(lambda: len(started(tmp_path)) == 3)
        (tmp_path / "go").touch()
        ended = sqlite_client.wait(search, 120)
    assert (ended.status, ended.cost.lost) == ("accepted", 1)
    assert sorted(worker.name for worker in sqlite_client.workers()) == ["box-1", "box-2"]


def test_replay_takes_only_recorded_tasks_and_contexts(sqlite_client):
    from evis_workers.runners.replay import ReplayRunner

    recording = ReplayRunner().recording("open-drawer-ik")
    define(sqlite_client, contexts=["unrecorded", recording.contexts[0]])
    sqlite_client.put_task(recording.name, recording.task)
    searches = [
        sqlite_client.start_search(task, context, method="sobol").id
        for task, context in [
            ("drawer", recording.contexts[0]),
            (recording.name, "unrecorded"),
            (recording.name, recording.contexts[0]),
        ]
    ]
    assert invoke("--replay", "--max-rollouts", "2").exit_code == 0
    touched = [sqlite_client.search(search).trials[0].outcome is not None for search in searches]
    assert touched == [False, False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--manual --replay", "do not go together"),
        ("--manual --task drawer -n 2", "one person"),
        ("--manual", "--task NAME"),
        ("--manual --task drawr", "drawr"),
        ("--chunk 8", "needs --policy"),
        ("--replay --stock", "do not go together"),
        ("--replay --deadline 5", "--replay has no deadline"),
        ("--replay --video", "do not go together"),
        ("--replay --task drawer", "no recording"),
        ("robot.py --task drawer", "module:function"),
        ("support.workers:nothing --task drawer", "no attribute 'nothing'"),
        ("support.workers:ROOT --task drawer", "cannot be called"),
        ("support.workers:gated --task drawer --policy-name other", "scripted-1"),
        ("support.workers:gated --task drawer --lease-seconds 0.01", "lease_seconds"),
    ],
)
def test_a_slip_is_explained(sqlite_client, arguments, message):
    define(sqlite_client)
    result = invoke(*arguments.split())
    assert result.exit_code == 1
    assert message in result.output
