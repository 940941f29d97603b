"""A study takes history as users hold it, and searches in their names and units."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from evis import ContextSpec, RolloutRecord
from evis.units import SYMBOLS, whole_turn
from evis_search import METHODS, MofN, Plan, SearchError, Space, Study
from support.kitchens import SPACE, define, work

ROWS = [
    {"context": context, "x": x / 10, "y": y / 10, "outcome": "success" if x > 3 else "failure"}
    for context in ("a", "b")
    for x in range(-7, 8)
    for y in (4, 6, 9)
]
NESTED = [
    {"context": row["context"], "configuration": {"y": row["y"], "x": row["x"]}}
    | {"outcome": row["outcome"], "stages_completed": None}
    for row in ROWS
]
FLAGS = pl.DataFrame(ROWS).with_columns(success=pl.col("outcome") == "success").drop("outcome")
FORMS = {
    "polars": pl.DataFrame(ROWS),
    "polars, nested": pl.DataFrame(NESTED),
    "polars, flags": FLAGS,
    "pandas": pd.DataFrame(ROWS),
    "pandas, nested": pd.DataFrame(NESTED),
    "pandas, nullable": pd.DataFrame(ROWS).assign(stages_completed=np.nan).convert_dtypes(),
    "pandas, numbers": pd.DataFrame(FLAGS.to_dicts(), range(500, 590)).astype({"success": float}),
    "columns": pl.DataFrame(ROWS).to_dict(as_series=False),
    "nested": NESTED,
    "wire models": [RolloutRecord(task="drawer", **row) for row in NESTED],
    "capitals": [row | {"outcome": f" {row['outcome'].upper()}"} for row in ROWS],
    "errors": [*ROWS, {"context": "a", "x": 0.6, "y": 0.6, "outcome": "error"}],
}


def run(study, outcome_of=lambda pose: pose["x"] > 0.35):
    asked = []
    while trial := study.ask():
        asked.append(trial)
        study.tell(trial, outcome_of(trial.configuration))
    return asked


def test_history_leads_to_a_pose_in_the_users_units():
    study = Study(SPACE, ROWS)
    assert study.result is None
    asked = run(study)
    assert [trial.purpose for trial in asked] == ["discovery"] + ["qualification"] * 5
    result = study.result
    assert (result.status, result.evidence.successes, result.evidence.trials) == ("accepted", 5, 5)
    assert 0.35 < result.configuration["x"] <= 0.7
    assert 0.35 <= result.configuration["y"] <= 0.95
    assert study.ask() is None


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_history_gives_the_same_search(form):
    assert run(Study(SPACE, FORMS[form])) == run(Study(SPACE, ROWS))


def test_an_abstention_has_no_configuration():
    study = Study(SPACE, ROWS, budget=10)
    assert len(run(study, lambda pose: False)) == 5
    assert (study.result.status, study.result.configuration) == ("abstained", None)
    assert "5 of 10 queries" in study.result.reason
    assert study.result.unqualified_best_guess.keys() == {"x", "y"}


def test_listed_candidates_are_distinct_and_kept_as_given():
    space = Space(SPACE, [{"y": 0.5, "x": 0.1}, {"x": -0.3, "y": 0.4}, {"x": 0.1, "y": 0.5}])
    assert space.configurations() == [{"x": 0.1, "y": 0.5}, {"x": -0.3, "y": 0.4}]
    assert len(run(Study(space), lambda pose: "infeasible")) == 2


def test_trials_may_be_told_in_any_order_but_only_once():
    study = Study(SPACE, method="sobol", qualification={"m": 2, "n": 3})
    discovery = study.ask()
    assert (study.ask(), study.result) == (None, None)
    study.tell(discovery, np.True_)
    first, second = iter(study.ask, None)
    study.tell(second, "success")
    with pytest.raises(SearchError, match="Trial 2 has been told already"):
        study.tell(second, False)
    assert study.result is None
    study.tell(first, 1)
    assert study.result.configuration == discovery.configuration


@pytest.mark.parametrize(
    ("told", "message"),
    [
        (("error",), "run the same trial again"),
        ((None,), "None is not True"),
        ((0.5,), "0.5 is not True"),
        ((True, 1), "a task of 2 stage"),
        ((False, 2), "needs 0 to 1"),
    ],
)
def test_what_is_no_outcome_is_refused_and_changes_nothing(told, message):
    study = Study(SPACE, stages=["open", "take"])
    trial = study.ask()
    with pytest.raises(SearchError, match=message):
        study.tell(trial, *told)
    study.tell(trial, False, 1)
    assert study.ask().number == 1


def test_a_restart_shares_the_fit_and_nothing_else():
    study = Study(SPACE, ROWS)
    asked = run(study)
    again = study.restarted(Plan("evis-bayes", 20, MofN(5, 6)), study.trials[:2])
    assert again.prior is study.prior
    assert run(again) == asked[2:]
    assert len(study.trials) == 6


def changed(**cells):
    return [*ROWS[:3], ROWS[3] | cells]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"space": {"x": (0, 1)}}, "name, low and high"),
        ({"space": []}, "name, low and high"),
        ({"space": [{"name": "x", "low": 2, "high": 1}]}, "'x' needs"),
        ({"space": SPACE * 2}, "its own name"),
        ({"history": "results.csv"}, "records, or a data frame"),
        ({"history": FLAGS.drop("y")}, "no 'y', only context, x, success"),
        ({"history": {"context": ["a"], "x": [0, 0], "y": [0], "success": [1]}}, "equally long"),
        ({"history": changed(x=None)}, "Rollout 3 has no finite number for 'x'"),
        ({"history": changed(x="left")}, "left"),
        ({"history": changed(outcome="maybe")}, "Rollout 3 has the outcome 'maybe'"),
        ({"history": changed(outcome=2)}, "Rollout 3 has the outcome 2"),
        ({"history": changed(context=None)}, "needs a context"),
        ({"history": changed(task="door")}, "one task"),
        ({"features": {"a": {"width": 1}}, "context": "c"}, "'c'"),
        ({"features": {"c": {"width": "wide"}}, "context": "c"}, "must be a number"),
        ({"qualification": "5-of-6"}, "like {'m': 5, 'n': 6}"),
        ({"budget": 5}, "at least 6"),
        ({"stages": 0}, "at least one stage"),
        ({"method": "best"}, "evis-bayes"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(SearchError, match=message):
        Study(**{"space": SPACE, "history": ROWS} | arguments)


@pytest.mark.parametrize("method", METHODS)
def test_a_study_runs_the_search_that_the_service_runs(sqlite_client, method):
    features = {name: {"width": width} for name, width in (("a", 0.4), ("b", 0.9), ("c", 0.5))}
    define(sqlite_client, [])
    for name, values in features.items():
        sqlite_client.put_context(name, ContextSpec(features=values))
    sqlite_client.add_rollouts(FORMS["wire models"])

    def outcome_of(pose):
        return "infeasible" if pose["y"] > 0.8 else "success" if pose["x"] < 0.2 else "failure"

    space, history = sqlite_client.task("drawer").space, sqlite_client.rollouts("drawer")
    study = Study(space, history, context="c", features=features, method=method, seed=7)
    search = sqlite_client.start_search("drawer", "c", method=method, seed=7)
    leases = work(sqlite_client, lambda lease: outcome_of(lease.configuration))
    assert [trial.configuration for trial in run(study, outcome_of)] == [
        lease.configuration for lease in leases
    ]
    assert study.result.configuration == sqlite_client.search(search.id).configuration


@pytest.mark.parametrize("unit", [*SYMBOLS, "Degrees", "deg/s", "rad/s", "degC", "radius"])
def test_the_search_and_the_client_agree_on_what_is_an_angle(unit):
    turn = whole_turn(unit)
    space = Space([{"name": "a", "low": 0, "high": turn or 360, "unit": unit}], 4)
    ends = space.offsets(np.array([[0.0]]), np.array([[turn or 360.0]]))
    assert np.allclose(ends, 0) == (turn is not None)
