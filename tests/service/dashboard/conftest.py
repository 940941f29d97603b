"""A real Chromium, and a tab in which any script error or policy violation fails the test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


# Playwright keeps an event loop running in this thread, so it must not outlive these tests.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "The dashboard's tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-gpu"]
        )


@pytest.fixture
def shown_service(sqlite_client):
    return sqlite_client


@pytest.fixture
def tab(browser, shown_service):
    faults = []

    def note_console(message):
        # The page is meant to meet some refusals. And Plotly tries to add a style sheet for its
        # street maps, which the policy blocks and no figure here needs.
        is_refusal = "Failed to load resource" in message.text
        is_map_style = "inline style" in message.text and "style attributes" not in message.text
        if message.type == "error" and not (is_refusal or is_map_style):
            faults.append(message.text)

    def note_request(request):
        if not request.url.removeprefix("blob:").startswith(shown_service.http.url):
            faults.append(f"asked for {request.url}")

    size = {"width": 1280, "height": 900}
    with browser.new_context(viewport=size, locale="en-US", reduced_motion="reduce") as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", note_console)
        page.on("request", note_request)
        yield page
    assert faults == []


@pytest.fixture
def visit(tab, shown_service):
    """Opens a view by its signed-in link."""

    def visit(route="", token=shown_service.http.token):
        tab.goto(f"{shown_service.http.url}/#token={token}&{route}")

    return visit
