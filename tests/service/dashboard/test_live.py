"""A search from the form to its video, with rollouts by a RoboCasa worker."""

from playwright.sync_api import expect

from evis import ContextSpec
from evis_workers.data import SHIPPED
from evis_workers.worker.launch import working
from evis_workers.worker.options import Options
from support.robocasa import shipped


def test_a_live_search_is_started_followed_and_watched(tab, visit, sqlite_client):
    client, task = sqlite_client, shipped("open-drawer")
    client.put_task(task.name, task)
    client.import_file(SHIPPED / task.name / "rollouts.csv", task.name)
    client.put_context("unseen", ContextSpec(attributes={"layout": 7, "assets": "stand-in"}))
    visit()
    tab.get_by_role("button", name="New search").click()
    tab.get_by_label("Context").fill("unseen")
    tab.get_by_label("Successes (m)").fill("1")
    tab.get_by_label("Trials (n)").fill("1")
    tab.get_by_label("Budget").fill("20")
    tab.get_by_role("button", name="Start").click()
    verdict = tab.locator(".verdict")
    expect(verdict).to_contain_text("Waiting for a worker")

    with working(Options(tasks=(task.name,), video=True), client):
        expect(verdict).to_contain_text("1 of 1 fresh trial", timeout=300_000)
        tab.get_by_role("button", name="Play").last.click()
        tab.wait_for_function("() => document.querySelector('video')?.currentTime > 0.2")
        visit("page=workers")
        expect(tab.locator("tbody .pill")).to_have_text("idle")
    visit("page=cost")
    [search] = client.searches()
    expect(tab.locator(".tile strong").first).to_have_text(str(search.queries))
