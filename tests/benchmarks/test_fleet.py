"""The fleet benchmark, through its command, and its strategies on a kitchen with a known fate."""

import json

import numpy as np
from click.testing import CliRunner

from evis_benchmarks.fleet.kitchens import RUNS, Kitchen
from evis_benchmarks.fleet.strategies import scheduled, watched
from evis_benchmarks.search.cases import Case, draw_history
from evis_cli.main import main
from evis_search import MofN, Space


def test_each_strategy_pays_for_a_change_until_it_notices():
    space = Space([{"name": "x", "low": 0, "high": 1}], np.array([[0.0], [1.0]]))
    left_works = np.array([[1.0, 0, 0, 0], [0, 0, 0, 1.0]])
    past = draw_history(space.candidates, np.ones(2, int), left_works, np.random.default_rng(0))
    case = Case(0, "kitchen", 0, space, past, {}, left_works)
    kitchen, rule = Kitchen(case, 0, 1000, left_works[::-1]), MofN(5, 6)

    assert watched(kitchen, rule).failures == 6
    assert scheduled(kitchen, rule, checks=0).failures == RUNS - 1000
    assert scheduled(kitchen, rule, checks=1).failures == RUNS // 2 - 1000
    calm = watched(kitchen.unchanged(), rule)
    assert (calm.failures, calm.test_rollouts, calm.needless) == (0, 6, 0)


def test_the_schedule_gets_at_least_as_many_test_rollouts():
    arguments = ["bench", "fleet", "--draws", "1", "--weak-draws", "1", "--seed", "5", "--json"]
    arguments += ["--skill", "open-drawer-ik"]
    figures = json.loads(CliRunner().invoke(main, arguments).stdout)["figures"]
    assert figures["test_rollouts.schedule"] >= figures["test_rollouts.watch"]
    assert abs(figures["changed"] - figures["kitchens"] / 3) < 2
    assert figures["weak.needless.watch"] > figures["weak.needless.watch-3-of-5"]
