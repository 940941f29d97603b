"""The page of one search, in Chromium."""

import math
import random
import subprocess
from itertools import combinations

import imageio_ffmpeg
import pytest
from playwright.sync_api import expect

from evis import Report, RolloutRecord, WorkerSpec
from support.kitchens import SPACE, define, register, work
from support.sites import mapped

YAW = {"name": "yaw", "low": -0.7, "high": 0.7, "unit": "rad"}


def report(client, worker, outcome, **details):
    lease = client.lease(worker)
    client.report(lease.id, Report(outcome=outcome, **details))
    return lease


def add_history(client, space):
    rng = random.Random(0)
    client.put_context("old")
    client.add_rollouts(
        RolloutRecord(
            task="drawer",
            context="old",
            configuration={axis["name"]: rng.uniform(axis["low"], axis["high"]) for axis in space},
            outcome=rng.choice(["success", "failure"]),
        )
        for _ in range(30)
    )


def test_a_search_is_started_followed_resumed_and_answered(tab, visit, sqlite_client):
    define(sqlite_client, space=[*SPACE, YAW], stages=["open", "pick"])
    add_history(sqlite_client, [*SPACE, YAW])
    worker = register(sqlite_client)
    visit()
    tab.get_by_role("button", name="New search").click()
    tab.get_by_label("Context").fill("kitchen")
    tab.get_by_label("Method").select_option("evis")
    tab.get_by_label("Budget").fill("3")
    tab.get_by_role("button", name="Start").click()
    expect(tab.get_by_role("alert")).to_contain_text("budget")
    tab.get_by_label("Budget").fill("12")
    tab.get_by_role("button", name="Start").click()
    verdict = tab.locator(".verdict")
    expect(verdict).to_contain_text("Waiting for a worker")

    report(sqlite_client, worker, "failure", stages_completed=1)
    [search] = map(sqlite_client.search, [summary.id for summary in sqlite_client.searches()])
    first = tab.locator(".timeline tbody tr").first
    expect(first).to_contain_text("broke at pick")
    expect(first).to_contain_text(search.trials[0].reason)
    expect(tab.locator(".stage")).to_have_text(["open0 of 1 broke", "pick1 of 1 broke"])

    for _ in range(3):
        report(sqlite_client, worker, "error", message="The gripper is unplugged.")
    expect(verdict).to_contain_text("The gripper is unplugged.")
    tab.get_by_role("button", name="Resume").click()
    expect(verdict).to_contain_text("Searching")

    for outcome in ["success", "failure", *["success"] * 5]:
        report(sqlite_client, worker, outcome)
    # The exact bound for 5 of 6 is 0.4182.
    expect(verdict).to_contain_text("5 of 6 fresh trials succeeded")
    expect(verdict).to_contain_text("at least 35.8% at 95% confidence")
    expect(verdict).to_contain_text(
        f"{abs(sqlite_client.search(search.id).configuration['y']):.3f}"
    )
    expect(tab.locator(".tally")).to_have_text("B✕✓✓✓✓✓5 of 6")
    expect(tab.locator(".figure .contour")).to_have_count(1)
    expect(tab.locator(".figure .textpoint")).to_have_text(["A", "B"])


def test_an_abstention_says_why_and_the_next_try_can_be_cancelled(tab, visit, sqlite_client):
    define(sqlite_client)
    first = sqlite_client.start_search("drawer", "kitchen", method="sobol", budget=7)
    work(sqlite_client, lambda _: "failure")
    visit(f"search={first.id}")
    expect(tab.locator(".verdict")).to_contain_text(sqlite_client.search(first.id).reason)

    tab.get_by_role("button", name="Search again").click()
    tab.get_by_label("Budget").fill("80")
    tab.get_by_label("Qualification").select_option("certificate")
    tab.get_by_role("button", name="Start").dblclick()
    expect(tab.get_by_text("needs 80% success at 95% confidence")).to_be_visible()
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator("h1 .pill")).to_have_text("cancelled")
    second, _ = sqlite_client.searches()
    assert (second.status, second.context, second.method) == ("cancelled", "kitchen", "sobol")


@pytest.mark.parametrize(
    ("yaw", "setup", "degrees_left_of_up"),
    [
        (YAW | {"low": -90, "high": 90, "unit": "deg"}, {"fixture": "drawer"}, 30),
        (YAW, {}, 30 - 90),
    ],
    ids=["facing a fixture", "in a room's frame"],
)
def test_an_arrow_points_where_the_robot_faces(
    tab, visit, sqlite_client, yaw, setup, degrees_left_of_up
):
    space = [SPACE[0], SPACE[1] | {"low": 0.35 if setup else -1}, yaw]
    start = {"x": 0.2, "y": 0.6, "yaw": 30 if setup else math.radians(30)}
    define(sqlite_client, space=space, setup=setup, candidates=[start])
    visit(f"search={sqlite_client.start_search('drawer', 'kitchen', method='sobol').id}")

    expect(tab.locator(".figure .js-fill")).to_have_count(1)
    right, down = tab.locator(".figure").evaluate(
        """({data: [arrow], _fullLayout: {xaxis, yaxis}}) =>
            [xaxis.c2p(arrow.x[3]) - xaxis.c2p(0.2), yaxis.c2p(arrow.y[3]) - yaxis.c2p(0.6)]"""
    )
    assert math.degrees(math.atan2(-right, -down)) == pytest.approx(degrees_left_of_up, abs=0.5)
    expect(tab.locator(".figure .annotation")).to_have_text(list(setup.values()))


@pytest.mark.parametrize("dimensions", [1, 6])
def test_other_spaces_show_every_dimension(tab, visit, sqlite_client, dimensions):
    space = [{"name": f"joint{index}", "low": 0, "high": 2} for index in range(dimensions)]
    define(sqlite_client, space=space)
    add_history(sqlite_client, space)
    visit(f"search={sqlite_client.start_search('drawer', 'kitchen', method='evis').id}")

    expect(tab.locator(".space .xtitle")).to_have_text("joint0")
    if dimensions == 1:
        expect(tab.locator(".legendtext")).to_have_text(["history's expectation", "being tried"])
    else:
        expect(tab.locator(".profile .xtick")).to_have_text([axis["name"] for axis in space])
        tab.get_by_label("Vertical axis").select_option("joint5")
        expect(tab.locator(".space .ytitle")).to_have_text("joint5")
        tab.get_by_label("Horizontal axis").select_option("joint5")
        expect(tab.locator(".space .ytitle")).to_have_text("joint0")


def test_each_of_a_crowd_of_starts_has_a_letter_that_covers_no_other(tab, visit, sqlite_client):
    define(sqlite_client, space=[*SPACE, {"name": "lift", "low": 0, "high": 1}])
    wide = {"method": "sobol", "budget": 101, "parallelism": 101, "qualification": None}
    search = sqlite_client.start_search("drawer", "kitchen", **wide)
    work(sqlite_client, lambda _: "failure")
    visit(f"search={search.id}")

    expect(tab.locator(".profile .legendtext")).to_have_text("failed (last 100)")
    expect(tab.locator(".space .scatterlayer .point")).to_have_count(101)
    letters = tab.locator(".space .textpoint")
    expect(letters).to_have_count(101)
    boxes = letters.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")
    centres = [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]
    assert min(math.dist(*pair) for pair in combinations(centres, 2)) >= 20


def test_a_video_plays(tab, visit, sqlite_client, tmp_path):
    file = tmp_path / "rollout.mp4"
    source = ["-f", "lavfi", "-i", "testsrc=size=96x64:duration=0.2", "-pix_fmt", "yuv420p"]
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), *source, file], check=True)
    define(sqlite_client)
    search = sqlite_client.start_search("drawer", "kitchen", method="sobol", qualification=None)
    lease = report(sqlite_client, register(sqlite_client), "success")
    visit(f"search={search.id}")
    expect(tab.locator(".verdict")).to_contain_text("unchecked")

    sqlite_client.upload_video(lease.id, file.read_bytes())
    tab.get_by_role("button", name="Play").click()
    expect(tab.locator("video")).to_have_js_property("videoWidth", 96)


def test_the_page_outlasts_an_outage(tab, visit, sqlite_client):
    define(sqlite_client)
    search = sqlite_client.start_search("drawer", "kitchen", method="sobol")
    visit(f"search={search.id}")
    expect(tab.locator(".figure .textpoint")).to_have_count(1)

    tab.route("**/v1/**", lambda route: route.abort())
    report(sqlite_client, register(sqlite_client), "failure")
    expect(tab.get_by_role("status")).to_contain_text("does not answer")
    sqlite_client.cancel(search.id)
    tab.unroute("**/v1/**")
    expect(tab.locator("h1 .pill")).to_have_text("cancelled")
    expect(tab.get_by_role("status")).to_be_hidden()


def test_a_sites_floor_is_drawn_under_its_search(tab, visit, sqlite_client):
    define(sqlite_client, space=[*SPACE, YAW | {"low": 0, "high": 0}])
    sqlite_client.put_site("drawer", "kitchen", mapped(blocked=[{"y": [0.8, 9]}]))
    search = sqlite_client.start_search("drawer", "kitchen")
    work(sqlite_client, lambda lease: "success")
    visit(f"search={search.id}")
    expect(tab.locator(".legend")).to_contain_text("obstacles on the map")
    expect(tab.locator(".verdict")).not_to_contain_text("NaN")
    drawn = tab.locator(".figure.space").evaluate("plot => plot.data.slice(0, 2).map(t => t.y)")
    assert [max(y for y in ys if y is not None) for ys in drawn] == [0.95, 1.5]


def test_an_adaptive_search_shows_its_chance_and_what_guided_it(tab, visit, sqlite_client):
    define(sqlite_client)
    add_history(sqlite_client, SPACE)
    sqlite_client.next_task("drawer", "v2", "p2")
    visit()
    tab.get_by_role("button", name="New search").click()
    tab.get_by_role("dialog").get_by_label("Task").select_option("v2")
    tab.get_by_label("Context").fill("kitchen")
    tab.get_by_label("Qualification").select_option("adaptive")
    tab.get_by_role("button", name="Start").click()
    expect(tab.locator("main")).to_contain_text("drawer at weight 0.40")
    worker = sqlite_client.register(WorkerSpec(name="robot", tasks=["v2"])).id
    work(sqlite_client, lambda lease: "success", worker)
    expect(tab.locator(".verdict")).to_contain_text("at least 41.6% at 95% confidence")
    expect(tab.locator(".verdict")).to_contain_text("% chance of being reliable")
    tab.get_by_role("button", name="Search again").click()
    expect(tab.get_by_label("Qualification")).to_have_value("adaptive")
