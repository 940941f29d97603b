"""The API's reference page, behind a proxy that serves EVIS under a path prefix."""

from playwright.sync_api import expect


def test_the_reference_works_under_a_prefix_with_no_other_host(tab, sqlite_client):
    url, outside = sqlite_client.http.url, []

    def proxy(route):
        if not route.request.url.startswith(f"{url}/lab/"):
            outside.append(route.request.url)
        route.fulfill(response=route.fetch(url=route.request.url.replace("/lab/", "/", 1)))

    tab.route(f"{url}/**", proxy)
    tab.goto(f"{url}/lab/docs")
    tab.get_by_text("/healthz", exact=True).click()
    tab.get_by_role("button", name="Try it out").click()
    tab.get_by_role("button", name="Execute").click()
    expect(tab.locator(".request-url")).to_contain_text(f"{url}/lab/healthz")
    expect(tab.locator(".live-responses-table")).to_contain_text("200")
    assert outside == []
