"""What a user types and presses survives the page's updates, a slow figure and a lost reply."""

from playwright.sync_api import expect

from evis import Report, RolloutRecord
from support.kitchens import define, register, work


def press(tab, target, meanwhile):
    target.hover()
    tab.mouse.down()
    meanwhile()
    tab.mouse.up()


def test_cancel_works_across_an_update_and_before_the_figures_load(tab, visit, sqlite_client):
    define(sqlite_client, stages=["open", "pick"])
    search, worker = sqlite_client.start_search("drawer", "kitchen"), register(sqlite_client)
    held = []
    tab.route("**/plotly.min.js", held.append)
    visit(f"search={search.id}")

    def fail():
        sqlite_client.report(sqlite_client.lease(worker).id, Report(outcome="failure"))
        expect(tab.locator(".findings")).to_contain_text("1 of 1 rollout failed")

    press(tab, tab.get_by_role("button", name="Cancel"), fail)
    expect(tab.locator(".verdict")).to_contain_text("Cancelled")
    held[0].continue_()
    expect(tab.locator(".space .scatterlayer .point")).to_have_count(2)


def test_a_currency_is_typed_and_a_tab_pressed_straight_after_a_rate(tab, visit, sqlite_client):
    define(sqlite_client)
    sqlite_client.start_search("drawer", "kitchen")
    work(sqlite_client)
    visit("page=cost&rate=5")
    tab.get_by_label("Currency").clear()
    tab.get_by_label("Currency").press_sequentially("eur", delay=1200)
    money = tab.locator(".tile").nth(2)
    expect(money).to_contain_text("€5.00 an hour")
    tab.get_by_label("Rate an hour").fill("70")
    by_worker = tab.get_by_role("link", name="worker", exact=True)
    press(tab, by_worker, lambda: expect(money).to_contain_text("€70.00 an hour"))
    expect(tab.locator("tbody")).to_contain_text("robot")
    expect(tab.locator("tfoot")).to_contain_text("total")
    with tab.expect_download() as saving:
        tab.get_by_role("button", name="Save as CSV").click()
    assert saving.value.path().read_text() == sqlite_client.costs_as_csv("worker", rate=70)

    tab.get_by_label("Task").press_sequentially("dr", delay=150)
    tab.wait_for_url("**task=drawer*")
    expect(tab.locator("tfoot")).to_be_visible()
    expect(tab.get_by_label("Task")).to_be_focused()


def test_search_again_keeps_every_option_and_a_lost_reply_costs_nothing(tab, visit, sqlite_client):
    define(sqlite_client, ["kitchen", "old"])
    options = {"history": ["old"], "seed": 7, "parallelism": 2, "max_infeasible": 9}
    first = sqlite_client.start_search("drawer", "kitchen", confirmations=3, **options)
    sqlite_client.cancel(first.id)
    visit(f"search={first.id}")
    tab.get_by_role("button", name="Search again").click()
    tab.get_by_label("Context").fill("new room")
    start = tab.get_by_role("button", name="Start")
    start.click()
    tab.get_by_label("Create it").check()
    tab.route("**/v1/searches?", lambda route: route.fetch() and route.abort(), times=1)
    start.click()
    expect(tab.get_by_role("alert")).to_contain_text("does not answer")
    start.click()
    expect(tab.locator("h1")).to_contain_text("new room")
    newest, _ = sqlite_client.searches()
    again = sqlite_client.search(newest.id)
    assert (again.model_dump(include=set(options)), again.confirmation.requested) == (options, 3)


def test_a_frozen_service_is_said_to_be_and_no_longer_once_it_answers(tab, visit, sqlite_client):
    visit("page=workers")
    expect(tab.locator(".empty")).to_be_visible()
    tab.route("**/v1/workers?*", lambda route: None, times=1)
    expect(tab.get_by_role("status")).to_contain_text("does not answer")
    expect(tab.get_by_role("status")).to_be_hidden()


def test_a_tasks_map_follows_its_history(tab, visit, sqlite_client):
    define(sqlite_client)
    visit("page=tasks&task=drawer")
    expect(tab.locator(".empty")).to_contain_text("No history yet")
    run = {"configuration": {"x": 0, "y": 0.5}, "outcome": "success"}
    sqlite_client.add_rollouts([RolloutRecord(task="drawer", context="kitchen", **run)])
    expect(tab.locator(".scatterlayer .point")).to_have_count(1)


def test_a_timeline_with_videos_and_long_stage_names_fits(tab, visit, sqlite_client):
    stages = [f"carefully-move-the-measuring-cup-number-{number}" for number in (1, 2)]
    define(sqlite_client, stages=stages)
    search, worker = sqlite_client.start_search("drawer", "kitchen"), register(sqlite_client)
    for completed in (0, 1, 2, 2):
        lease, outcome = sqlite_client.lease(worker), "success" if completed == 2 else "failure"
        sqlite_client.report(lease.id, Report(outcome=outcome, stages_completed=completed))
        sqlite_client.upload_video(lease.id, b"\0\0\0\x18ftypisom")
    visit(f"search={search.id}")
    expect(tab.get_by_role("button", name="Play")).to_have_count(4)
    for part in tab.locator(".timeline, .stage .name").all():
        assert part.evaluate("part => part.scrollWidth <= part.clientWidth")


def test_the_form_says_what_is_wrong_in_its_own_words(tab, visit, sqlite_client):
    define(sqlite_client)
    visit()
    tab.get_by_role("button", name="New search").click()
    context = tab.get_by_label("Context")
    for name, is_valid in {"a/b": False, " ": False, "x" * 201: False, " kitchen ": True}.items():
        context.fill(name)
        assert context.evaluate("input => input.checkValidity()") is is_valid, name
    tab.get_by_label("Qualification").select_option("certificate")
    tab.get_by_role("spinbutton", name="Success rate").fill("0.999")
    tab.get_by_role("button", name="Start").click()
    expect(tab.get_by_role("alert")).to_contain_text("2,000")


def test_a_retired_task_is_not_offered(tab, visit, sqlite_client):
    define(sqlite_client)
    sqlite_client.put_task("drawer-v2", sqlite_client.task("drawer"))
    sqlite_client.retire_task("drawer")
    visit("page=answers")
    expect(tab.get_by_label("Task")).to_have_value("drawer-v2")
    tab.get_by_role("button", name="New search").click()
    expect(tab.locator("dialog select").first.locator("option")).to_have_text(["drawer-v2"])


def test_a_tasks_map_drops_what_is_voided(tab, visit, sqlite_client):
    define(sqlite_client)
    search = sqlite_client.start_search("drawer", "kitchen", qualification=None)
    work(sqlite_client, lambda _: "success")
    visit("page=tasks&task=drawer")
    expect(tab.locator(".scatterlayer .point")).to_have_count(1)
    sqlite_client.void(search=search.id)
    expect(tab.locator(".scatterlayer .point")).to_have_count(0)


def test_search_again_never_moves_from_a_retired_task_to_another(tab, visit, sqlite_client):
    define(sqlite_client)
    sqlite_client.put_task("door", sqlite_client.task("drawer"))
    search = sqlite_client.start_search("drawer", "kitchen")
    sqlite_client.retire_task("drawer")
    visit(f"search={search.id}")
    tab.get_by_role("button", name="Search again").click()
    expect(tab.locator("dialog select").first).to_have_value("drawer")
    tab.get_by_role("button", name="Start").click()
    expect(tab.locator("dialog").get_by_role("alert")).to_contain_text("retired")
    assert [each.id for each in sqlite_client.searches()] == [search.id]
