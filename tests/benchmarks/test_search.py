"""`evis bench search` measures what it says, and the default earns its place."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from evis_benchmarks.search import contenders, leave_one_out, problems
from evis_benchmarks.search.comparison import Comparison
from evis_benchmarks.search.generated import FAMILIES
from evis_benchmarks.search.histories import Inherited
from evis_benchmarks.search.metrics import Row, miss_ratio, summarise
from evis_benchmarks.search.recorded import RecordedWorld
from evis_cli.main import main
from evis_search import MofN
from evis_workers.runners.recordings import read_recording, shipped_recordings


@pytest.fixture(scope="module")
def drawers():
    return read_recording(shipped_recordings()["open-drawer-ik"])


@pytest.fixture
def own_file(tmp_path):
    rows = [f"k{c},{x},{6 * (x > 6)},{6 * (x <= 6)}" for c in range(4) for x in range(10)]
    (tmp_path / "mine.csv").write_text("\n".join(["context,x,successes,failures", *rows]))
    return tmp_path / "mine.csv"


def named(*names):
    return {name: contenders.CONTENDERS[name] for name in names}


def bench(*arguments):
    return CliRunner().invoke(main, ["bench", "search", "--draws", "2", *map(str, arguments)])


def test_metrics_on_searches_counted_by_hand():
    ends = [(6, 1.0, False), (10, 0.8, True), (9, 0.6, True), (15, math.nan, True)]
    metrics = summarise([Row(0, str(i), *end) for i, end in enumerate(ends)], reliable=0.8)
    assert {name: each.value for name, each in metrics.items()} == pytest.approx(
        {
            "miss": 1 / 2,
            "mean_queries": 10,
            "mean_infeasible": 0,
            "reliable_rate": 1 / 2,
            "confirmed_success": 0.8,
            "false_accepts": 1 / 4,
            "reliable_precision": 2 / 3,
            "recovery_rate": 1 / 3,
        }
    )
    assert all(each.low <= each.value <= each.high for each in metrics.values())


def test_no_miss_in_a_few_contexts_leaves_doubt_however_often_they_are_searched():
    rows = [Row(draw, str(context), 6, 1.0, False) for draw in range(50) for context in range(12)]
    assert summarise(rows, reliable=0.8)["miss"].high == 0.25


def test_miss_ratio_counts_only_the_cases_that_both_searched():
    def rows(rates_by_draw):
        return [Row(draw, "a", 6, rate, False) for draw, rates in rates_by_draw for rate in rates]

    ours = rows([(0, (1.0, 0.5)), (1, (1.0, 1.0)), (2, (0.0, 0.0))])
    assert miss_ratio(ours, rows([(0, [math.nan]), (1, [0.7])]), 0.8).value == 0.25
    assert miss_ratio(ours, rows([(0, [0.8])]), 0.8) is None
    assert miss_ratio([], ours, 0.8) is None


def test_targets_are_held_out_of_history(drawers):
    cases = list(RecordedWorld(drawers)(0, np.random.default_rng(0)))
    assert len(cases) == 16
    for case in cases:
        assert len(case.history["context"]) == 12 * 48
        assert drawers.contexts[case.target] == case.context
        assert case.target not in case.history["context"]


@pytest.mark.parametrize("name", FAMILIES)
def test_generated_families_have_reliable_poses_unless_named_otherwise(name):
    cases = list(FAMILIES[name](0, np.random.default_rng(0)))
    assert all(np.allclose(case.chances.sum(axis=1), 1) for case in cases)
    assert any(case.rates.max() >= 0.8 for case in cases) == (name != "no-reliable-pose")


def test_the_default_misses_less_than_the_papers_method_which_misses_less_than_sobol(drawers):
    methods = named("evis-bayes", "evis", "sobol")
    table = Comparison(RecordedWorld(drawers), methods, (10,), MofN(5, 6), 6, 2).run().table()
    ours, papers, sobol = (table.metrics[method][10]["miss"].value for method in methods)
    assert ours < 0.75 * papers < 0.75 * sobol
    assert table.calibration["trials"].error < 0.08


@pytest.mark.parametrize("spoiling", ["absent", "useless", "misleading"])
def test_without_good_history_the_default_still_misses_less_than_sobol(drawers, spoiling):
    world = RecordedWorld(drawers, spoiling=spoiling)
    table = Comparison(world, named("evis-bayes", "sobol"), (20,), MofN(5, 6), 5).run().table()
    assert table.metrics["sobol"][20]["miss_ratio"].value < 1


def test_adaptive_qualification_nearly_halves_the_queries_and_misses_less(drawers):
    rivals = named(contenders.ADAPTIVE, "evis")
    table = Comparison(RecordedWorld(drawers), rivals, (20,), MofN(5, 6), 20).run().table()
    ours, papers = (table.metrics[name][20] for name in rivals)
    assert ours["mean_queries"].value < 0.6 * papers["mean_queries"].value
    assert ours["miss"].value < papers["miss"].value
    assert table.calibration["reliable"].error < 0.06


def test_on_a_skill_that_hovers_adaptive_accepts_falsely_less_than_5_of_6():
    rivals = named(contenders.ADAPTIVE, "evis-bayes")
    table = Comparison(FAMILIES["no-reliable-pose"], rivals, (20,), MofN(5, 6), 8).run().table()
    adaptive, fixed = (table.metrics[name][20]["false_accepts"].value for name in rivals)
    assert adaptive < fixed


def test_an_earlier_tasks_history_halves_the_misses_of_a_cold_start(drawers):
    rivals = named("evis-bayes", "evis-bayes-no-history")
    table = (
        Comparison(Inherited(RecordedWorld(drawers)), rivals, (10,), MofN(5, 6), 4).run().table()
    )
    assert table.metrics["evis-bayes-no-history"][10]["miss_ratio"].value < 0.5


def test_what_is_set_aside_is_searched_only_in_held_out_problems_and_never_tuned_on():
    tuned = problems.for_tuning(problems.shipped())
    assert "camera-close-drawer" not in tuned
    assert all(int(name[-2:]) % 2 for name in tuned["camera-open-drawer"].contexts)
    by_name = {each.name: each for each in problems.standard_problems(12, 48)}
    world = by_name["camera-counter-to-drawer-held-out"].world
    cases = list(world(0, np.random.default_rng(0)))
    assert [int(case.context[-2:]) % 2 for case in cases] == [0] * 8
    used = {world.recording.contexts[row] for row in cases[0].history["context"]}
    assert used == set(tuned["camera-counter-to-drawer"].contexts)


def test_a_skill_has_no_say_in_the_settings_that_it_is_judged_under():
    def skill(**misses):
        names = [*leave_one_out._variants("cold"), "evis-no-history", "sobol"]
        return {n: np.full((2, 2, 1), misses.get(n.split("=")[0], 0.5)) for n in names}

    results = {"a": skill(shipped=0.0, sobol_bonus=0.9), "b": skill(sobol_bonus=0.4)}
    judged = leave_one_out._judged(results, "cold")
    assert judged["a.left_out"].tolist() == [0.9, 0.9]
    assert judged["b.left_out"].tolist() == [0.5, 0.5]


def test_a_users_recording_gives_figures_and_plots(own_file, tmp_path):
    result = bench(own_file, "--json", "--plots", tmp_path / "plots")
    figures = json.loads(result.stdout)["figures"]
    assert figures["mine.evis-bayes.b10.miss"] == 0
    assert figures["mine.oracle.b20.mean_queries"] == 6
    assert {file.name for file in (tmp_path / "plots").iterdir()} == {
        "mine-budget.png",
        "mine-calibration.png",
    }


def test_a_users_own_columns_and_amount_of_history(tmp_path):
    rows = [f"k{c},{x},{x > 6},{2 * (x > 6)}" for c in range(4) for x in range(10)] * 6
    (tmp_path / "own.csv").write_text("\n".join(["room,x,won,done", *rows]))
    names = "--context-column room --outcome-column won --stages-column done --dimension x"
    line = f"{names} --part quality --method history-reuse --budget 6 --json --history-rollouts 10"

    def miss(contexts):
        result = bench(tmp_path / "own.csv", *line.split(), "--history-contexts", contexts)
        return json.loads(result.stdout)["figures"]["own.history-reuse.b6.miss"]

    assert miss(2) == 0 < miss(0)


def test_optuna_runs_and_what_is_left_out_is_said(own_file, monkeypatch):
    monkeypatch.setattr(contenders, "find_spec", lambda package: package == "optuna" or None)
    output = bench(
        own_file, "--method", "optuna-tpe", "--method", "optuna-gp", "--budget", 20
    ).output
    assert "Left out optuna-gp: it needs torch" in output
    assert "\noptuna-tpe " in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--budget", 3), "at least 6"),
        (("--qualification", "7-of-6"), "cannot exceed n"),
        (("--qualification", "most"), "like 5-of-6"),
        (("--method", "best"), "evis-bayes"),
        (("--outcome-column", "won"), "no column 'won'"),
        (("--dimension", "y"), "no column 'y'"),
        (("--pi0", Path(__file__).parent), "holds no rollouts"),
    ],
)
def test_bad_options_say_what_to_change(own_file, arguments, message):
    result = bench(own_file, *arguments)
    assert result.exit_code != 0
    assert message in result.output


def test_single_runs_are_too_few_to_benchmark(tmp_path):
    (tmp_path / "once.csv").write_text("context,x,outcome\na,1,1\na,2,0\nb,1,1\n")
    assert "more repeats" in bench(tmp_path / "once.csv").output
