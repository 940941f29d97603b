"""From the name of a RoboCasa365 environment to a task that runs, with no guessing."""

import json

from click.testing import CliRunner

from evis import ContextSpec, read_task
from evis_cli.main import main
from evis_workers.robocasa.runner import RoboCasaRunner
from support.robocasa import KITCHEN, lease, shipped


def evis(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def test_every_environment_is_listed_as_a_build_finds_it():
    listed = dict(line.split("\t") for line in evis("task environments").stdout.splitlines())
    listed.pop("BesideTheSink", None)  # Another test in this process may have registered it.
    assert len(listed) == 365
    assert set(listed.values()) == {"runs", "fails with stand-in assets"}
    assert "Kitchen" not in listed
    built = evis("task environments --check turnonsinkfaucet closecabinet").stdout
    assert built == "CloseCabinet\truns\nTurnOnSinkFaucet\tfails with stand-in assets\n"
    assert all(
        "\t".join((name, listed[name])) in built for name in ("CloseCabinet", "TurnOnSinkFaucet")
    )
    assert "No environment has juggle" in evis("task environments juggle").stderr


def test_a_drafted_task_holds_robocasas_start_in_a_kitchen_that_it_was_not_drafted_in(tmp_path):
    (tmp_path / "task.yaml").write_text(evis("task new OpenCabinet --policy mine-1").stdout)
    task, runner = read_task(tmp_path / "task.yaml"), RoboCasaRunner()
    assert (task.name, task.policy, task.setup["fixture"]) == ("open-cabinet", "mine-1", "fxtr")
    start = runner.scene(task.setup, KITCHEN).own_start
    runner.close()
    assert all(axis.holds(getattr(start, axis.name)) for axis in task.space)
    assert "OpenDrawer" in evis("task new OpenDrawr --policy mine-1").stderr


def test_doctor_builds_each_task_and_says_why_one_cannot_run(sqlite_client):
    task = shipped("open-drawer")
    changes = {
        "good": {},
        "unknown": {"environment": "OpenDrawr"},
        "wrong-fixture": {"fixture": "fxtr"},
        "sink": {"environment": "TurnOnSinkFaucet", "fixture": "sink"},
    }
    for name, change in changes.items():
        sqlite_client.put_task(name, task.model_copy(update={"setup": task.setup | change}))
    sqlite_client.put_context("mine", ContextSpec(attributes=KITCHEN))
    result = evis("doctor --json --context mine")
    builds = [each for each in json.loads(result.stdout)["checks"] if each["check"] == "task"]
    found = {each["detail"].split(":")[0]: each for each in builds}
    assert result.exit_code == 1
    assert [found[name]["status"] for name in changes] == ["ok", "failed", "failed", "failed"]
    assert "OpenDrawer" in found["unknown"]["detail"]
    assert "it has drawer" in found["wrong-fixture"]["detail"]
    assert "no working appliances" in found["sink"]["detail"]


def test_a_scenes_first_report_has_its_features_and_measuring_changes_no_rollout():
    runner = RoboCasaRunner()
    first, second = runner(lease("open-drawer")), runner(lease("open-drawer"))
    runner.close()
    assert first.features.keys() >= {"fixture_width", "handle_height", "room_left", "room_right"}
    assert (second.features, second.outcome, second.achieved) == ({}, first.outcome, first.achieved)
