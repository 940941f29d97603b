"""The cost and worker pages, on SQLite and on PostgreSQL."""

import pytest
from playwright.sync_api import expect

from evis import Report, Timings
from support.kitchens import define, register


@pytest.fixture
def shown_service(client):
    return client


def test_costs_are_in_the_order_of_names_until_a_column_is_chosen(tab, visit, client):
    seconds = {"room-10": 60, "room-2": 30, "Room-3": 90}
    define(client, seconds)
    worker = register(client)
    for room, total in seconds.items():
        client.start_search("drawer", room, method="sobol", qualification=None)
        report = Report(outcome="success", timings=Timings(total=total))
        client.report(client.lease(worker).id, report)

    visit("page=cost&by=context&rate=60")
    names = tab.locator("tbody .name")
    expect(names).to_have_text(["room-2", "Room-3", "room-10"])
    expect(tab.locator("tfoot")).to_contain_text("3.0 min$3.00")
    tab.get_by_role("link", name="Time", exact=True).click()
    expect(names).to_have_text(["Room-3", "room-10", "room-2"])
    tab.get_by_role("link", name="Time", exact=True).click()
    expect(names).to_have_text(["room-2", "room-10", "Room-3"])
    expect(tab.locator("th[aria-sort=ascending]").first).to_have_text("Time")


def test_a_workers_row_follows_its_health(tab, visit, client):
    define(client)
    client.start_search("drawer", "kitchen", method="sobol")
    worker = register(client)
    lease = client.lease(worker)
    visit("page=workers")
    row = tab.locator("tbody tr")
    expect(row).to_contain_text("busydiscovery in kitchen")
    client.report(lease.id, Report(outcome="error", message="The gripper jammed."))
    expect(row.locator(".pill")).to_have_text("failing")
    expect(row).to_contain_text("The gripper jammed.")
    client.retire(worker)
    expect(row.locator(".pill")).to_have_text("stopped")
    register(client)
    expect(row.locator(".pill")).to_have_text(["idle"])
