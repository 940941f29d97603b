"""Blocked boxes, map poses, and what a site does to searches and answers."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from evis import NoAnswer, NotFound, Refused, SiteSpec
from support.answers import HERE, PATH, answered, fail, search, succeed
from support.kitchens import SPACE, call, define, register, work
from support.sites import FIXTURE

YAW = {"name": "yaw", "low": -0.7, "high": 0.7, "unit": "rad"}
RIGHT_HALF = SiteSpec(blocked=[{"x": [0, 9]}])


def around(pose):
    return SiteSpec(blocked=[{name: [v - 0.01, v + 0.01] for name, v in pose.items()}])


def candidates(client, **options):
    started = client.start_search(*HERE, **options)
    client.cancel(started.id)
    return call(client, "GET", f"/v1/searches/{started.id}/expectation").json()["candidates"]


def test_no_blocked_start_is_issued_and_the_rest_is_covered_as_finely(client):
    define(client, ["kitchen", "other"])
    whole = candidates(client)
    boxes = [{"x": [-0.5, 0.7]}, {"x": [-0.7, 0], "y": [0.35, 0.8]}]
    assert client.put_site(*HERE, SiteSpec(blocked=boxes)).candidates == len(whole)
    assert len({tuple(each.values()) for each in candidates(client)}) == len(whole)
    client.start_collection(*HERE, poses=10)
    client.start_search(*HERE)
    starts = [lease.configuration for lease in work(client, fail)]
    assert len(starts) > 20
    assert all(start["x"] < -0.5 and start["y"] > 0.8 for start in starts)
    assert any(t.configuration["x"] > 0 for t in search(client, fail, "other").trials)

    assert client.site(*HERE).blocked == boxes
    client.remove_site(*HERE)
    assert candidates(client) == whole
    for gone in (client.site, client.remove_site):
        with pytest.raises(NotFound, match="no site"):
            gone(*HERE)


def test_a_tasks_own_candidates_are_only_filtered(sqlite_client):
    define(sqlite_client, candidates=[{"x": x, "y": 0.5} for x in (-0.2, 0.0, 0.2)])
    sqlite_client.put_site(*HERE, RIGHT_HALF)
    assert candidates(sqlite_client) == [{"x": -0.2, "y": 0.5}]


def test_a_box_of_headings_wraps_round(sqlite_client):
    define(sqlite_client, space=[{"name": "yaw", "low": -180, "high": 180, "unit": "deg"}])
    sqlite_client.put_site(*HERE, SiteSpec(blocked=[{"yaw": [90, 270]}]))
    assert max(abs(each["yaw"]) for each in candidates(sqlite_client)) < 90


def test_a_site_withdraws_only_an_answer_that_it_blocks(client):
    answer = answered(client)
    client.put_site(*HERE, around({"x": answer.configuration["x"] + 0.05}))
    assert client.initiation(*HERE).id == answer.id
    client.put_site(*HERE, around(answer.configuration))
    with pytest.raises(NotFound, match="site blocks it"):
        client.initiation(*HERE)
    assert search(client).configuration != answer.configuration


def test_only_a_site_that_blocks_a_searchs_starts_cancels_it(client):
    define(client)
    first, collection = client.start_search(*HERE), client.start_collection(*HERE)
    client.put_site(*HERE, SiteSpec(fixture=FIXTURE))
    assert client.search(first.id).status == "running"
    client.put_site(*HERE, RIGHT_HALF)
    assert "new site" in client.search(first.id).reason
    assert client.collection(collection.id).status == "cancelled"
    assert client.lease(register(client)) is None
    second = client.start_search(*HERE)
    client.put_site(*HERE, RIGHT_HALF)
    assert client.search(second.id).status == "running"


def test_a_floor_with_no_room_abstains_until_its_site_changes(client):
    define(client)
    everything = SiteSpec(blocked=[{}])
    assert client.put_site(*HERE, everything).candidates == 0
    with pytest.raises(NoAnswer, match="Every start is blocked"):
        client.qualified_pose(*HERE)
    with pytest.raises(Refused, match="blocks every start"):
        client.start_collection(*HERE)
    client.put_site(*HERE, everything)
    assert client.request_initiation(*HERE).id == 1
    assert call(client, "GET", "/v1/searches/1/expectation").json()["candidates"] == []
    client.put_site(*HERE, RIGHT_HALF)
    assert client.request_initiation(*HERE).status == "running"


def test_a_site_follows_its_tasks_range_and_holds_its_units(client):
    define(client)
    client.put_site(*HERE, RIGHT_HALF)
    with pytest.raises(Refused, match="has a site"):
        define(client, space=[SPACE[0] | {"unit": "cm"}, SPACE[1]])
    define(client, space=[SPACE[0] | {"low": -2}, SPACE[1]])
    xs = [each["x"] for each in candidates(client)]
    assert min(xs) < -1.9
    assert max(xs) < 0


def test_twenty_callers_never_start_a_search_on_a_blocked_floor(client):
    define(client)

    def act(number):
        if number % 2:
            return client.put_site(*HERE, RIGHT_HALF)
        return client.start_search(*HERE, method="sobol", seed=number)

    with ThreadPoolExecutor(20) as threads:
        list(threads.map(act, range(20)))
    client.start_search(*HERE)
    assert max(lease.configuration["x"] for lease in work(client, succeed)) < 0


def test_leases_and_answers_carry_the_pose_in_the_map(client):
    define(client, space=[*SPACE, YAW], candidates=[{"x": 0.2, "y": 0.5, "yaw": 0.1}])
    client.start_search(*HERE)
    lease = client.lease(worker := register(client))
    assert lease.map_pose is None
    client.release(lease.id)
    client.put_site(*HERE, SiteSpec(fixture=FIXTURE))
    goals = [lease.map_pose for lease in work(client, succeed, worker)]
    goals += [
        client.qualified_answer(*HERE).map_pose,
        next(client.answers("drawer")).answer.map_pose,
    ]
    assert len(goals) == 8
    for goal in goals:
        assert goal.model_dump() == pytest.approx({"x": 2.2, "y": 2.5, "yaw": math.pi / 2 + 0.1})


@pytest.mark.parametrize("seed", range(3))
def test_importing_a_map_pose_gives_the_start_back(sqlite_client, tmp_path, seed):
    fixture = dict(zip(FIXTURE, np.random.default_rng(seed).uniform(-7, 7, 3), strict=True))
    space = [
        {"name": "base_x", "low": -70, "high": 70, "unit": "cm"},
        {"name": "base_y", "low": 350, "high": 950, "unit": "mm"},
        {"name": "theta", "low": -180, "high": 180, "unit": "degrees"},
    ]
    define(sqlite_client, space=space)
    sqlite_client.put_site(*HERE, SiteSpec(fixture=fixture))
    sqlite_client.start_collection(*HERE, poses=8)
    leases = work(sqlite_client, succeed)
    rows = [f"copy,{g.x},{g.y},{g.yaw},1" for g in (lease.map_pose for lease in leases)]
    log = tmp_path / "log.csv"
    log.write_text("\n".join(["context,base_x_m,base_y_m,theta_rad,success", *rows]))
    sqlite_client.import_file(log, "drawer", fixture=",".join(map(str, fixture.values())))
    for lease, back in zip(leases, sqlite_client.rollouts(context="copy"), strict=True):
        assert back.configuration == pytest.approx(lease.configuration, abs=1e-6)
        assert abs(lease.map_pose.yaw) <= math.pi


@pytest.mark.parametrize(
    ("space", "body", "words"),
    [
        (SPACE, {"blocked": [{"z": [0, 1]}]}, "Box 0 has 'z'"),
        (SPACE, {"blocked": [{"x": [1, 0]}]}, "swap them"),
        (SPACE, {"blocked": [{"x": [1]}]}, "at least 2"),
        (SPACE, {"blocked": [{"x": [0, 1]}] * 2001}, "at most 2000"),
        (SPACE, {"fixture": {"x": 1, "y": 2}}, "heading"),
        (SPACE[:1], {"fixture": FIXTURE}, "needs the dimensions x and y"),
        ([SPACE[0] | {"unit": "px"}, SPACE[1]], {"fixture": FIXTURE}, "not 'px'"),
    ],
)
def test_a_bad_site_is_refused_and_the_old_one_stays(sqlite_client, space, body, words):
    define(sqlite_client, space=space)
    sqlite_client.put_site(*HERE, RIGHT_HALF)
    reply = call(sqlite_client, "PUT", f"{PATH}/site", body)
    assert (reply.status, words in reply.json()["detail"]) == (422, True), reply.data
    assert sqlite_client.site(*HERE).blocked == RIGHT_HALF.blocked
