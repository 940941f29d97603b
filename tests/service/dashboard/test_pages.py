"""The lists and the cost page, in Chromium: empty, crowded, and with markup in every name."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from evis import Report, RolloutRecord, TaskSpec, Timings, WorkerSpec
from support.kitchens import define, register

MARKUP = '<a href="x"><img src=x onerror=alert(1)>&amp;%{x}#?\''


def test_an_empty_database_says_what_to_do(tab, visit):
    visit()
    pages = {"Searches": "evis import", "Cost": "Nothing spent", "Tasks": "No tasks"}
    for page, advice in (pages | {"Workers": "evis worker", "Answers": "evis import"}).items():
        tab.get_by_role("link", name=page).click()
        expect(tab.locator(".empty")).to_contain_text(advice)
    visit("search=7")
    expect(tab.locator(".empty")).to_contain_text("There is no search 7")
    tab.get_by_role("button", name="New search").click()
    expect(tab.locator("dialog")).to_contain_text("No tasks yet")


def test_costs_follow_the_rate_and_the_grouping(tab, visit, sqlite_client):
    define(sqlite_client, ["12"])
    sqlite_client.start_search("drawer", "12", method="sobol")
    worker = register(sqlite_client)
    while lease := sqlite_client.lease(worker):
        sqlite_client.report(lease.id, Report(outcome="success", timings=Timings(total=600)))

    visit("page=cost")
    tiles = tab.locator(".tile strong")
    expect(tiles).to_have_text(["6", "60.0 min", "\N{EN DASH}", "6.0", "70%"])
    tab.get_by_label("Rate an hour").fill("50")
    tab.keyboard.press("Enter")
    expect(tiles.nth(2)).to_have_text("$50.00")
    tab.get_by_label("Currency").fill("EUR")
    tab.get_by_role("link", name="money", exact=True).click()
    spending = tab.locator(".figure").first
    expect(spending.locator(".xtitle")).to_have_text("EUR")
    for grouping, name in {"context": "12", "method": "sobol", "worker": "robot"}.items():
        tab.get_by_role("link", name=grouping, exact=True).click()
        expect(spending.locator(".ytick")).to_have_text([name])
        expect(tab.locator("tbody tr")).to_contain_text(f"{name}6150060.0 min€50.00")
    tab.get_by_role("link", name="day").click()
    expect(spending.locator(".xtitle")).to_have_text("day (UTC)")
    expect(spending.locator(".bars .point")).to_have_count(2)


def test_markup_and_long_names_stay_text_on_every_page(tab, visit, sqlite_client):
    long = MARKUP.ljust(200, "w")
    space = [
        {"name": name, "low": 0, "high": 1, "unit": MARKUP} for name in (MARKUP, "__proto__", long)
    ]
    sqlite_client.put_task(MARKUP, TaskSpec(policy=MARKUP, stages=[MARKUP, long], space=space))
    sqlite_client.put_context(long)
    search = sqlite_client.start_search(MARKUP, long, method="sobol")
    worker = sqlite_client.register(WorkerSpec(name=MARKUP, tasks=[MARKUP])).id
    for outcome in ("failure", "error", "error", "error"):
        result = Report(outcome=outcome, stages_completed=0, message=MARKUP * 60)
        sqlite_client.report(sqlite_client.lease(worker).id, result)

    places = [
        ({"page": "searches"}, "tbody"),
        ({"page": "workers"}, ".message"),
        ({"page": "tasks"}, "tbody"),
        ({"page": "answers"}, "tbody"),
        ({"page": "tasks", "task": MARKUP}, ".space .xtitle"),
        ({"page": "cost", "by": "worker"}, ".ytick"),
        ({"search": search.id}, ".profile .xtick"),
    ]
    for route, selector in places:
        visit(urlencode(route))
        # The narrow labels of parallel coordinates are cut in the middle.
        shown = MARKUP[:11] if selector == ".profile .xtick" else MARKUP[:17]
        expect(tab.locator(selector).first).to_contain_text(shown)
        assert tab.locator("main img, .figure a").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

    tab.locator(".space .scatterlayer .point").first.hover(force=True)
    expect(tab.locator(".hovertext")).to_contain_text(MARKUP)
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_a_large_history_is_paged_and_a_part_of_it_drawn(tab, visit, sqlite_client):
    contexts = [f"kitchen-{index:03}" for index in range(150)]
    define(sqlite_client, contexts)
    sqlite_client.add_rollouts(
        RolloutRecord(
            task="drawer",
            context=contexts[index % 150],
            configuration={"x": index % 70 / 100, "y": 0.5},
            outcome="success" if index % 150 < 30 else "failure",
        )
        for index in range(15_000)
    )

    visit("page=tasks")
    expect(tab.locator("tbody tr")).to_contain_text("15015,00020%15,000")
    tab.get_by_role("link", name="drawer").click()
    expect(tab.locator(".caption")).to_contain_text("sample of 1,000 rollouts")
    expect(tab.locator(".scatterlayer .point")).to_have_count(70)
    expect(tab.locator("tbody tr")).to_have_count(100)
    tab.get_by_role("link", name="Next page").click()
    expect(tab.locator("tbody tr")).to_have_count(50)
    tab.get_by_role("link", name="kitchen-149").click()
    expect(tab.locator(".scatterlayer .point")).to_have_count(7)
