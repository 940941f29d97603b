"""The options of an import, from a file to its rollouts."""

import json
import math
import random

import pytest

from evis import TaskSpec
from evis.tables.table import TableError
from evis_workers.robocasa.frame import Frame, Pose
from support.history import DRAWER, HEADER, LOG, ROLLOUTS, TWO_STAGES, converted, rollouts_in

POSES = "episode_id,x,y,yaw\n0,0.1,0.5,0\n1.0,0.1,0.5,0\n2,-0.25,0.6,0.5\n3,0,0.4,0\n"


def at_one_pose(header, *rows):
    return f"context,x,y,yaw,{header}\n" + "".join(f"a,0,0.5,0,{row}\n" for row in rows)


def outcomes(folder, content, **options):
    return converted(folder, content, **options)[0]["outcome"].to_list()


def test_the_usual_spellings_of_an_outcome(tmp_path):
    words = ["1", "1.0", "True", "SUCCESS", " yes", "0", "0.0", "false", "Failed", "infeasible"]
    expected = ["success"] * 5 + ["failure"] * 4 + ["infeasible"]
    assert outcomes(tmp_path, at_one_pose("outcome", *words)) == expected


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("outcome", ["success", "error", "running"]),
        ("success,status", ["1,done", "0,crashed", ",pending"]),
        ("success,trial_status", ["1,COMPLETED", "0,ABANDONED", "0,TrialStatus.RUNNING"]),
        ("success,Job State", ["1,finished", "0,killed", ",failed"]),
        ("success,progress", ["1,done", "0,crashed", "0,queued"]),
        ("success,exception", ["1,", "0,KeyError", "0,OSError"]),
        ("success,error", ["1,", "0,CUDA out of memory", "0,True"]),
        ("success,error", ["1,0", "0,1", "0,1.0"]),
    ],
)
def test_errors_and_unfinished_runs_are_skipped_and_reported(tmp_path, header, rows):
    table, findings = converted(tmp_path, at_one_pose(header, *rows))
    assert table["outcome"].to_list() == ["success"]
    assert [(group.count, group.first_rows) for group in findings.skipped] == [(2, [3, 4])]


@pytest.mark.parametrize(
    ("rows", "means", "expected"),
    [
        (["1,COMPLETED", "0,COMPLETED", "0,FAILED"], {}, ["success", "failure"]),
        (["1,success", "0,failed", "0,timeout", "0,running"], {}, ["success", *["failure"] * 2]),
        (["1,open", "0,closed"], {}, ["success", "failure"]),
        (["1,COMPLETED", "0,FAILED"], {"failed": "skip"}, ["success"]),
        (["1,COMPLETED", "0,FAILED"], {"failed": "failure"}, ["success", "failure"]),
        (["0,done", "0,OOM"], {"oom": "skip"}, ["failure"]),
    ],
)
def test_a_failed_job_is_told_from_a_failed_skill(tmp_path, rows, means, expected):
    assert outcomes(tmp_path, at_one_pose("success,run_status", *rows), means=means) == expected


def test_a_distance_named_error_and_a_reason_for_failing_skip_nothing(tmp_path):
    content = at_one_pose("success,error,failure_reason", "1,0.01,", "0,0.2,dropped")
    assert outcomes(tmp_path, content) == ["success", "failure"]


def test_own_words_and_scores(tmp_path):
    content = at_one_pose("result", "open", "timeout", "")
    means = {"open": "success", "Timeout": "failure", "": "skip"}
    assert outcomes(tmp_path, content, map={"outcome": "result"}, means=means) == [
        "success",
        "failure",
    ]
    scores = at_one_pose("success", "0.95", "0.9", "0.2")
    assert outcomes(tmp_path, scores, success_at=0.9) == ["success", "success", "failure"]


def test_counts_become_rollouts(tmp_path):
    counts = at_one_pose("successes,failures,infeasible,seconds", "2,1,0,30", "0,0,0,0", "0,0,1,2")
    table, _ = converted(tmp_path, counts)
    assert table["outcome"].to_list() == ["success", "success", "failure", "infeasible"]
    assert table["total_seconds"].to_list() == [10, 10, 10, 2]
    assert outcomes(tmp_path, at_one_pose("successes,trials", "1,3")) == [
        "success",
        *["failure"] * 2,
    ]
    repeated = at_one_pose("success,n", "0,2")
    assert outcomes(tmp_path, repeated, map={"count": "n"}) == ["failure"] * 2


def test_stage_progress(tmp_path):
    flags = at_one_pose("opened,fetched", "1,1", "1,0", "0,", "0,1")
    table, _ = converted(tmp_path, flags, TWO_STAGES, stage=["opened", "fetched"])
    assert table["stages_completed"].to_list() == [2, 1, 0, 0]
    assert table["outcome"].to_list() == ["success", *["failure"] * 3]
    table, _ = converted(tmp_path, at_one_pose("success", "1", "0"), TWO_STAGES)
    assert table["stages_completed"].to_list() == [2, None]


def test_mapped_columns_a_built_context_and_a_filter(tmp_path):
    content = "policy,env,layout,bx,by,bt,ok\np,a/b,3.0,0.1,0.5,0,1\nq,a/b,4,oops,,,\n"
    table, findings = converted(
        tmp_path,
        content,
        name="may.csv",
        map={"x": "bx", "y": "BY", "yaw": "bt", "outcome": "ok"},
        context="{file}:{env}-{layout}",
        where={"policy": "p"},
    )
    assert rollouts_in(table) == [("may:a-b-3", [0.1, 0.5, 0], "success")]
    assert findings.skipped[0].first_rows == [3]


@pytest.mark.parametrize(
    ("header", "unit"),
    [("x,y,yaw", {"x": "cm", "y": "mm", "yaw": "degrees"}), ("X (cm),y_mm,yaw [°]", {})],
)
def test_units_are_converted(tmp_path, header, unit):
    table, _ = converted(tmp_path, f"context,{header},success\na,70,350,30,1\n", unit=unit)
    assert rollouts_in(table)[0][1] == pytest.approx([0.7, 0.35, math.pi / 6], abs=1e-12)
    assert not table["outside"].any()


def test_world_poses_come_out_as_the_simulator_measures_them(tmp_path):
    draw, poses, rows = random.Random(0).uniform, [], []
    for _ in range(50):
        frame = Frame([draw(-5, 5), draw(-5, 5), 0], draw(-math.pi, math.pi))
        poses.append(Pose(draw(-0.7, 0.7), draw(0.35, 0.95), draw(-0.7, 0.7)))
        (x, y, _), heading = frame.in_world(poses[-1])
        facing = math.degrees(frame.turn) + 90
        fixture = f"{frame.origin[0]},{frame.origin[1]},{facing}"
        rows.append(f"a,{x},{y},{math.degrees(heading) % 360},1,{fixture}\n")
    content = HEADER.strip() + ",fx,fy,facing\n" + "".join(rows)
    table, _ = converted(tmp_path, content, fixture="fx,fy,facing", unit={"yaw": "deg"})
    for (_, point, _), pose in zip(rollouts_in(table), poses, strict=True):
        assert point == pytest.approx(pose, abs=1e-9)


def test_world_poses_in_a_plain_frame(tmp_path):
    table, _ = converted(
        tmp_path, HEADER + "a,1.5,3.1,100,1\n", origin="2,3,90", unit={"yaw": "deg"}
    )
    assert rollouts_in(table)[0][1] == pytest.approx([0.1, 0.5, math.radians(10)])


def test_rows_outside_the_range_are_kept_and_reported(tmp_path):
    table, findings = converted(tmp_path, LOG.replace("0.6", "2"))
    assert table["outside"].to_list() == [False, False, True]
    assert [(g.reason, g.first_rows) for g in findings.outside] == [("y is not 0.35 to 0.95", [4])]


def test_lerobot_results_join_their_poses(tmp_path):
    flags = [True, True, False]
    old = {"per_episode": [{"episode_ix": i, "success": s, "seed": 7} for i, s in enumerate(flags)]}
    new = {"per_task": [{"task_group": "g", "task_id": 0, "metrics": {"successes": flags}}]}
    for results in (old, new):
        options = {"poses": POSES, "on": ["episode_ix=episode_id"], "context": "lab"}
        table, _ = converted(tmp_path, json.dumps(results, indent=2), **options)
        assert rollouts_in(table) == [("lab", *rest) for _, *rest in ROLLOUTS]


def test_what_vla_eval_counts_as_an_error_is_no_failure(tmp_path):
    from vla_eval.results.collector import ResultCollector

    collector = ResultCollector("kitchen", metric_keys={"success": "mean"})
    for episode, success in enumerate([True, True, False]):
        collector.record("open", {"episode_id": episode, "metrics": {"success": success}})
    broken = {"episode_id": 9, "metrics": {"success": False}, "failure_reason": "timeout"}
    collector.record("open", broken)
    table, findings = converted(tmp_path, collector.to_json(), poses=POSES, context="lab")
    assert rollouts_in(table) == [("lab", *rest) for _, *rest in ROLLOUTS]
    assert findings.skipped[0].count == 1


OPTUNA = """number,value,datetime_start,duration,params_x,params_y,params_yaw,state
0,1.0,2026-01-05 10:00:00.1,0 days 00:00:09.5,0.1,0.5,0.0,COMPLETE
1,,2026-01-05 10:00:10.1,0 days 00:00:01.5,0.2,,,FAIL
2,0.0,2026-01-05 10:00:20.1,0 days 00:00:01.5,0.2,0.5,0.0,PRUNED
3,0.0,2026-01-05 10:00:30.1,0 days 00:00:09.5,-0.25,0.6,0.5,COMPLETE
4,,2026-01-05 10:00:40.1,,,,,RUNNING
"""
DASHBOARD = """Number,State,Value,Param x,Param y,Param yaw
0,COMPLETE,1.0,0.1,0.5,0.0
1,FAIL,,0.2,,
3,COMPLETE,0.0,-0.25,0.6,0.5
"""


@pytest.mark.parametrize("content", [OPTUNA, DASHBOARD])
def test_only_complete_optuna_trials_count(tmp_path, content):
    table, _ = converted(tmp_path, content, context="lab")
    assert rollouts_in(table) == [("lab", *rest) for _, *rest in ROLLOUTS[1:]]
    _, findings = converted(tmp_path, content, task=None, context="lab")
    assert [axis.name for axis in findings.task.space] == ["x", "y", "yaw"]


def test_a_task_is_proposed_around_the_files_poses(tmp_path):
    content = "context,run,base_x,Y (cm),lift,success\na,1,0.123,35,2,1\na,2,0.687,95,2,0\n"
    table, findings = converted(tmp_path, content, None, policy="p-1", map={"height": "lift"})
    assert [tuple(dict(axis).values()) for axis in findings.task.space] == [
        ("base_x", 0.12, 0.69, "", None),
        ("y", 35, 95, "cm", None),
        ("height", 2, 2, "", None),
    ]
    assert (findings.task.policy, table["outside"].any()) == ("p-1", False)


@pytest.mark.parametrize(
    "options",
    [{"context": "{params_arm}-{params_layout}"}, {"context": "a", "map": {"layout": ""}}],
)
def test_text_and_the_context_are_proposed_as_no_dimension(tmp_path, options):
    content = "value,params_x,params_arm,params_layout,state\n1,0.2,left,3,COMPLETE\n"
    _, findings = converted(tmp_path, content, None, **options)
    assert [axis.name for axis in findings.task.space] == ["x"]


@pytest.mark.parametrize(
    ("column", "options"), [("x_cm", {}), ("params_x (m)", {}), ("at_mm", {"map": {"x": "at_mm"}})]
)
def test_a_unit_is_never_dropped_for_a_task_that_has_none(tmp_path, column, options):
    task = TaskSpec(policy="p", space=[{"name": "x", "low": 0, "high": 99}])
    content = f"context,{column},success\na,50,1\n"
    with pytest.raises(TableError, match="the task gives it no unit"):
        converted(tmp_path, content, task, **options)
    table, _ = converted(tmp_path, content, task, unit={"x": ""}, **options)
    assert rollouts_in(table) == [("a", [50], "success")]


def test_a_dimension_may_be_named_as_a_field_is(tmp_path):
    task = TaskSpec(policy="p", space=[{"name": n, "low": 0, "high": 9} for n in ("seed", "error")])
    table, _ = converted(tmp_path, "context,seed,error,success\na,1.5,1,1\n", task)
    assert rollouts_in(table) == [("a", [1.5, 1], "success")]
    assert "seed" not in table


def test_a_table_of_contexts(tmp_path):
    contexts = 'context,width,attributes.layout,attributes\na,0.5,3,"{""seed"": 1}"\nb,,oak,\n'
    _, findings = converted(tmp_path, LOG, contexts=contexts)
    assert {name: spec.model_dump() for name, spec in findings.tabled_contexts.items()} == {
        "a": {"attributes": {"layout": 3, "seed": 1}, "features": {"width": 0.5}},
        "b": {"attributes": {"layout": "oak"}, "features": {}},
    }


RESULTS = "context,episode_id,success\na,0,1\na,2,0\n"
REFUSED = [
    (LOG.replace("yaw", "turn"), {}, "no column 'yaw' among .*--map yaw=COLUMN"),
    (LOG.replace("context", "room"), {}, "no column 'context' .*--context"),
    (LOG, {"map": {"z": "x"}}, "--map names 'z'"),
    (LOG, {"unit": {"x": "deg"}}, "cannot convert x from 'deg'"),
    (LOG, {"where": {"context": "c"}}, "no row has"),
    (LOG, {"fixture": "1,2"}, "not X,Y,ANGLE"),
    (LOG.replace("b,", "b/c,"), {}, "row 4, column 'context': 'b/c' cannot name a context"),
    (at_one_pose("success", "1", ""), {}, "row 3, column 'success': an empty cell"),
    (at_one_pose("success", "0.5"), {}, "'0.5' is not an outcome"),
    (at_one_pose("success", "timeout"), {}, "'timeout' is not an outcome.*--means"),
    (at_one_pose("outcome", "error"), {}, "every row was skipped"),
    (at_one_pose("outcome,success", "failure,1"), {}, "contradicts"),
    (at_one_pose("success,error", "0,137"), {}, "may be a code or a distance"),
    (at_one_pose("success,status", "1,COMPLETED", "0,FAILED"), {}, "'FAILED' may be a run that"),
    (at_one_pose("success,status", "0,done", "0,NODE_FAIL"), {}, "'NODE_FAIL' may be a run that"),
    (at_one_pose("success,count", "1,3"), {}, "--map count="),
    (at_one_pose("success,trials", "1,3"), {}, "--map successes="),
    (at_one_pose("success,task", "1,open", "1,close"), {}, "more than one task"),
    (at_one_pose("success,policy", "1,pi0", "1,octo"), {}, "--where policy=NAME"),
    (at_one_pose("success,stages_completed", "0,1"), {}, "all 1 stages were completed"),
    (at_one_pose("success,seed", "1,-1"), {}, "column 'seed'"),
    (at_one_pose("success,provenance.policy", "1,other"), {}, "not the task's policy"),
    (at_one_pose("success,evis_format", "1,2"), {}, "later EVIS"),
    (at_one_pose("successes", "3"), {}, "out of how many"),
    (at_one_pose("successes,trials", "3,2"), {}, "is less than"),
    (at_one_pose("successes,failures", f"{2**62},{2**62}"), {}, "more than 2,000,000"),
    (RESULTS + "a,7,1\n", {"poses": POSES}, "row 4, column 'episode_id': '7' is in no row"),
    (RESULTS, {"poses": POSES + "2,0,0,0\n"}, "poses: row 6, column 'episode_id'.*earlier row"),
    (RESULTS, {"poses": POSES.replace("0.6", "?")}, "poses: row 4, column 'y'"),
    (at_one_pose("episode_id,success", "0,1"), {"poses": POSES}, "both the file and"),
    (LOG, {"contexts": "context,width\na,wide\n"}, "contexts: row 2, column 'width'"),
]


@pytest.mark.parametrize(("content", "options", "cause"), REFUSED, ids=[r[2] for r in REFUSED])
def test_refusal_names_the_cause(tmp_path, content, options, cause):
    with pytest.raises(TableError, match=cause):
        converted(tmp_path, content, DRAWER, **options)
