"""`evis doctor --compare`: our loop against the stock one, in a user's own context."""

import json
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from evis import ContextSpec, EvisError
from evis_cli.main import main
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.worker.comparison import compare, verdict
from support.robocasa import GOOD, IN_THE_CABINET, KITCHEN, shipped

TASK = shipped("open-drawer").model_copy(update={"candidates": [GOOD]})
TASK.space[1].low = 0.0


def doctor(*arguments):
    return CliRunner().invoke(main, ["doctor", "--json", *arguments])


def shake(observation):
    """A policy that never does the same twice."""
    return np.random.default_rng().uniform(-1, 1, (8, 12)) * (np.arange(12) < 3)


@pytest.fixture
def loops(sqlite_client):
    def check(task, *arguments):
        sqlite_client.put_task("drawer", task)
        sqlite_client.put_context("mine", ContextSpec(attributes=KITCHEN))
        result = doctor("--task", "drawer", "--compare", "mine", "--starts", "2", *arguments)
        assert result.exit_code == 0, result.output
        assert not list(sqlite_client.rollouts())
        return json.loads(result.stdout)["checks"][-1]["detail"]

    return check


def test_the_loops_agree_on_a_shipped_skill(loops):
    detail = loops(TASK.model_copy(update={"candidates": [IN_THE_CABINET, GOOD]}))
    assert "drawer in mine: 2 of 2 starts end alike in both loops, 2 succeed" in detail


def test_a_served_policys_actions_are_replayed_rather_than_sampled_again(loops):
    setup = {"environment": "OpenDrawer", "stages": {"open": {"horizon": 16}}}
    task = TASK.model_copy(update={"setup": setup, "candidates": [GOOD | {"y": 0.9}]})
    detail = loops(task, "--policy", f"{__file__}:shake", "--chunk", "4", "--policy-timeout", "60")
    assert detail.endswith("0 succeed in the stock one, and the hands stay within 0.0 mm")


def test_a_loop_that_differs_is_found_and_the_flag_is_named():
    with closing(RoboCasaRunner()) as runner:
        runner.scene(TASK.setup, KITCHEN).controller._finger_speed = 0
        comparison = compare(runner, TASK, KITCHEN, seed=0)
    with pytest.raises(EvisError, match=r"(?s)0 of 1 .*failure .* ours, success .*--stock"):
        verdict("here", [comparison])


@pytest.mark.parametrize(
    ("arguments", "message"), [([], "--task NAME"), (["--task", "a", "--stock"], "leave out")]
)
def test_a_slip_is_explained(sqlite_client, arguments, message):
    result = doctor("--compare", "mine", *arguments)
    assert (result.exit_code, message in result.output) == (1, True)
