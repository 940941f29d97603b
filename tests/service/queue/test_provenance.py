"""A rollout is stored only under the task, settings and scene in which it ran."""

import pytest

from evis import ContextSpec, Provenance, Refused, Report, SiteSpec
from support.kitchens import SPACE, define, register

YAW = {"name": "yaw", "low": -1, "high": 1, "unit": "rad"}


def report(client, context="kitchen", worker="robot", **ran):
    search = client.start_search("drawer", context, method="sobol")
    lease = client.lease(register(client, worker))
    try:
        client.report(lease.id, Report(outcome="failure", provenance=Provenance(**ran)))
    finally:
        client.cancel(search.id)


def test_a_context_keeps_its_first_scene_until_it_is_said_to_have_changed(client):
    define(client, ["kitchen", "pantry"])
    report(client, scene="a")
    with pytest.raises(Refused, match="built the scene 'b', but this context's is 'a'"):
        report(client, scene="b")
    report(client, scene="a")
    report(client, "pantry", scene="b")
    client.context_changed("kitchen")
    report(client, scene="b")
    assert [each.provenance.scene for each in client.rollouts()] == ["a", "a", "b", "b"]


def test_a_rollout_from_before_a_change_does_not_set_the_scene(sqlite_client):
    define(sqlite_client)
    sqlite_client.start_search("drawer", "kitchen")
    lease = sqlite_client.lease(register(sqlite_client))
    sqlite_client.context_changed("kitchen")
    sqlite_client.report(lease.id, Report(outcome="success", provenance=Provenance(scene="old")))
    report(sqlite_client, scene="new")
    assert [each.provenance.scene for each in sqlite_client.rollouts()] == ["old", "new"]


@pytest.fixture
def confirmation(client):
    define(client)
    client.start_search("drawer", "kitchen", qualification={"m": 1, "n": 1}, confirmations=1)
    worker = register(client)
    while (lease := client.lease(worker)).purpose != "confirmation":
        client.report(lease.id, Report(outcome="success"))
    return lease


def test_a_confirmation_from_before_a_change_does_not_set_the_scene(client, confirmation):
    client.context_changed("kitchen")
    assert not client.heartbeat(confirmation.id).wanted
    client.report(confirmation.id, Report(outcome="success", provenance=Provenance(scene="old")))
    report(client, scene="new")
    assert [each.provenance.scene for each in client.rollouts()][-2:] == ["old", "new"]


def test_a_confirmation_whose_start_is_now_blocked_is_not_issued_again(client, confirmation):
    x = confirmation.configuration["x"]
    client.put_site("drawer", "kitchen", SiteSpec(blocked=[{"x": [x - 0.01, x + 0.01]}]))
    client.release(confirmation.id)
    assert client.lease(register(client, "next")) is None
    assert client.search(confirmation.search).settled


def test_a_task_keeps_its_first_settings_unless_those_rollouts_are_void(client):
    define(client, ["kitchen", "pantry"])
    report(client, worker="hasty", settings="chunk=1", scene="a")
    with pytest.raises(Refused, match="'chunk=8', but the task's rollouts have 'chunk=1'"):
        report(client, "pantry", settings="chunk=8")
    client.void(source="hasty")
    report(client, settings="chunk=8", scene="b")
    report(client, worker="hasty", settings="chunk=8", scene="b")
    client.void(source="hasty")
    with pytest.raises(Refused, match="settings"):
        report(client, settings="chunk=1")
    with pytest.raises(Refused, match="scene"):
        report(client, scene="a")


@pytest.fixture
def lease_of_a_cancelled_search(client):
    define(client)
    client.put_context("kitchen", ContextSpec(attributes={"layout": 1}))
    search = client.start_search("drawer", "kitchen")
    lease = client.lease(register(client))
    client.cancel(search.id)
    return lease


def test_nothing_changes_under_a_lease_that_is_out(client, lease_of_a_cancelled_search):
    for change in ({"space": [*SPACE, YAW]}, {"policy": "v2"}, {"stages": ["a", "b"]}):
        with pytest.raises(Refused, match="rollout under way"):
            define(client, **change)
    with pytest.raises(Refused, match="rollout under way"):
        client.put_context("kitchen", ContextSpec(attributes={"layout": 2}))
    client.release(lease_of_a_cancelled_search.id)
    define(client, space=[*SPACE, YAW], policy="v2")
    assert client.task("drawer").policy == "v2"


def test_reordering_under_a_lease_keeps_each_coordinates_name(client, lease_of_a_cancelled_search):
    define(client, space=SPACE[::-1])
    client.report(lease_of_a_cancelled_search.id, Report(outcome="success"))
    [stored] = client.rollouts()
    assert stored.configuration == lease_of_a_cancelled_search.configuration
