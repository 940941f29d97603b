"""Tasks, contexts and history: what is stored, and what is refused with a reason."""

import pytest

from evis import ContextSpec, Refused, RolloutRecord, TaskSpec, limits
from support.kitchens import SPACE, TASK, call, define

RECORD = {
    "task": "drawer",
    "context": "kitchen",
    "configuration": {"x": 0.1, "y": 0.5},
    "outcome": "success",
}
SEARCH = {"task": "drawer", "context": "kitchen"}


def nested(depth):
    return {"deeper": nested(depth - 1)} if depth else 1


def rollouts(**changes):
    return {"rollouts": [RECORD, RECORD | changes]}


BAD_CALLS = [
    ("PUT /v1/tasks/t", TASK | {"space": []}, 422, "space"),
    ("PUT /v1/tasks/t", TASK | {"space": SPACE * 2}, 422, "'x' appears twice"),
    ("PUT /v1/tasks/t", TASK | {"space": [{"name": "x", "low": 2, "high": 1}]}, 422, "above high"),
    ("PUT /v1/tasks/t", TASK | {"candidates": [{"x": 9, "y": 0.5}]}, 422, "outside the task's"),
    ("PUT /v1/tasks/t", TASK | {"candidates": [{"x": 0}]}, 422, "['x', 'y']"),
    ("PUT /v1/tasks/t", TASK | {"policy": "a\0b"}, 422, "NUL"),
    ("PUT /v1/tasks/t", TASK | {"polcy": "typo"}, 422, "polcy"),
    ("PUT /v1/tasks/a%00b", TASK, 422, "not a name"),
    ("PUT /v1/contexts/c", {"features": {"width": float("nan")}}, 422, "features.width"),
    ("PUT /v1/contexts/c", {"attributes": {"a": [float("inf")]}}, 422, "attributes"),
    ("PUT /v1/contexts/c", {"attributes": {"a": "\ud800"}}, 422, "attributes"),
    ("PUT /v1/contexts/c", {"attributes": nested(limits.NESTING + 1)}, 422, "nested deeper"),
    ("PUT /v1/contexts/c", "[" * 100_000, 400, "parsing"),
    ("PUT /v1/contexts/c", "{", 422, "JSON"),
    ("POST /v1/rollouts", rollouts(task="nope"), 404, "no task 'nope'"),
    ("POST /v1/rollouts", rollouts(context="nope"), 404, "no context 'nope'"),
    ("POST /v1/rollouts", rollouts(configuration={"x": 5, "y": 0.5}), 422, "Rollout 1 has x = 5"),
    ("POST /v1/rollouts", rollouts(configuration={"x": 0, "z": 0}), 422, "['x', 'y']"),
    ("POST /v1/rollouts", rollouts(configuration={"x": True, "y": 0.5}), 422, "number"),
    ("POST /v1/rollouts", rollouts(outcome="error"), 422, "'infeasible'"),
    ("POST /v1/rollouts", rollouts(stages_completed=2), 422, "stages_completed 2"),
    ("POST /v1/searches", SEARCH | {"task": "nope"}, 404, "no task 'nope'"),
    ("POST /v1/searches", SEARCH | {"context": "nope"}, 404, "no context 'nope'"),
    ("POST /v1/searches", SEARCH | {"history": ["nope"]}, 404, "no context 'nope'"),
    ("POST /v1/searches", SEARCH | {"method": "magic"}, 422, "'history-reuse'"),
    ("POST /v1/searches", SEARCH | {"qualification": {"m": 7, "n": 6}}, 422, "lower m or raise n"),
    ("POST /v1/searches", SEARCH | {"budget": 5}, 422, "at least 6"),
    ("POST /v1/searches", SEARCH | {"budget": limits.BUDGET + 1}, 422, str(limits.BUDGET)),
    (
        "POST /v1/searches",
        SEARCH | {"qualification": {"success_rate": 0.8}, "budget": 14},
        422,
        "15",
    ),
    ("POST /v1/workers", {"name": "w", "tasks": ["nope"]}, 404, "no task 'nope'"),
    ("POST /v1/workers/nope/lease", None, 404, "Register"),
    ("POST /v1/leases/nope/report", {"outcome": "success"}, 404, "no lease"),
    ("GET /v1/searches/7", None, 404, "no search 7"),
    (f"GET /v1/searches/7?wait={limits.WAIT_SECONDS + 1}", None, 422, "wait"),
    ("GET /v1/searches/7?wait=nan", None, 422, "wait"),
    ("GET /v1/searches/" + "7" * 5000, None, 414, "limit"),
    ("GET /v1/rollouts?task=nope", None, 404, "no task 'nope'"),
]


def test_bad_calls_say_what_to_change_and_store_nothing(client):
    define(client)
    for request, body, status, words in BAD_CALLS:
        reply = call(client, *request.split(), body)
        assert (request, reply.status) == (request, status)
        assert words in reply.json()["detail"]
    assert [task.name for task in client.tasks()] == ["drawer"]
    assert [context.name for context in client.contexts()] == ["kitchen"]
    assert not [*client.rollouts(), *client.searches(), *client.workers()]


def test_a_body_that_is_not_sent_as_json_gets_the_remedy(sqlite_client):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = call(sqlite_client, "PUT", "/v1/tasks/t", TASK, headers=form)
    assert "Content-Type: application/json" in reply.json()["detail"]


def test_a_task_with_rollouts_keeps_its_meaning(client):
    define(client, policy="draft")
    define(client)
    client.add_rollouts([RolloutRecord(**RECORD)])
    in_centimetres = [SPACE[0] | {"unit": "cm"}, SPACE[1]]
    for change in ({"policy": "v2"}, {"stages": ["a", "b"]}, {"space": in_centimetres}):
        with pytest.raises(Refused, match="That is a new task"):
            define(client, **change)

    define(client, space=[SPACE[1], SPACE[0] | {"high": 2.0}], setup={"horizon": 750})
    assert [(axis.name, axis.high) for axis in client.task("drawer").space] == [
        ("x", 2),
        ("y", 0.95),
    ]
    assert next(client.rollouts()).configuration == RECORD["configuration"]
    with pytest.raises(Refused, match="setup 'horizon'"):
        define(client, setup={"horizon": 500})


def test_a_context_with_rollouts_keeps_its_attributes(client):
    define(client)
    client.add_rollouts([RolloutRecord(**RECORD)])
    client.put_context("kitchen", ContextSpec(attributes={"layout": 1}))
    client.put_context("kitchen", ContextSpec(features={"width": 0.5}))
    with pytest.raises(Refused, match="'layout' cannot change"):
        client.put_context("kitchen", ContextSpec(attributes={"layout": 2}))
    context = client.put_context("kitchen")
    assert (context.attributes, context.features) == ({"layout": 1}, {"width": 0.5})


def test_rollouts_come_back_whole_across_pages(client):
    name = 'it\'s <b>50%;--\\ "é" ?#'
    client.put_task(name, TaskSpec(**TASK))
    client.put_context(name)
    records = [
        RolloutRecord(
            task=name,
            context=name,
            configuration={"x": index / 7 - 0.1, "y": 5.0},
            outcome="failure",
            stages_completed=0,
            seed=2**63 - 1 - index,
            achieved={"x": 1e-9},
            source="line\n\ttwo\\",
            timings={"total": 2.5, "policy": 1.0},
            provenance={"simulator": "mujoco"},
        )
        for index in range(5)
    ]
    assert client.add_rollouts(records, keep_out_of_range=True) == 5
    stored = [
        each.model_dump(include=set(RolloutRecord.model_fields)) for each in client.rollouts(name)
    ]
    assert stored == [record.model_dump() for record in records]

    first = call(client, "GET", "/v1/rollouts?limit=3").json()
    second = call(client, "GET", f"/v1/rollouts?limit=2&cursor={first['next']}").json()
    assert [item["id"] for item in first["items"] + second["items"]] == [1, 2, 3, 4, 5]
    assert second["next"] is None
