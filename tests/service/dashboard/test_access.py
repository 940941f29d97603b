"""Signing in, roles, and what is served without a token."""

from click.testing import CliRunner
from playwright.sync_api import expect

from evis_cli.main import main
from support.kitchens import call, define


def test_only_the_page_and_its_files_need_no_token(sqlite_client):
    def get(path, **headers):
        return call(sqlite_client, "GET", path, token=None, headers=headers)

    page = get("/")
    policy = page.headers["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
        policy.split("; ")
    )
    assert "unsafe-inline" not in policy
    assert "Set-Cookie" not in page.headers

    bundle = get("/dashboard/plotly.min.js")
    assert b"plotly.js v" in bundle.data[:100]
    assert (
        get("/dashboard/plotly.min.js", **{"If-None-Match": bundle.headers["ETag"]}).status == 304
    )
    for path in ("/dashboard/__init__.py", "/dashboard/..%2Fcosts.py", "/dashboard/absent.js"):
        assert get(path).status == (422 if "%2f" in path.lower() else 404)
    for path in ("/v1/costs", "/v1/costs/history", "/v1/coverage", "/v1/tasks/drawer/coverage"):
        assert get(path).status == 401


def test_the_printed_link_signs_in_and_leaves_no_token_behind(tab, sqlite_client):
    define(sqlite_client)
    search = sqlite_client.start_search("drawer", "kitchen", method="sobol")
    token, addresses = sqlite_client.http.token, []
    tab.on("request", lambda request: addresses.append(request.url))

    tab.goto(CliRunner().invoke(main, ["dashboard", str(search.id)]).output.strip())
    expect(tab.locator("h1")).to_contain_text("drawer in kitchen")
    assert tab.url.endswith(f"/#search={search.id}")
    assert not any(token in address for address in addresses)
    assert tab.context.storage_state() == {"cookies": [], "origins": []}

    tab.reload()
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Token")).to_be_visible()
    assert tab.evaluate("sessionStorage.length") == 0
    assert "kitchen" not in tab.content()


def test_the_command_prints_no_link_for_a_wrong_token(sqlite_client):
    result = CliRunner().invoke(main, ["dashboard"], env={"EVIS_TOKEN": "wrong"})
    assert result.exit_code != 0
    assert "token is not valid" in result.output


def test_a_read_only_token_looks_but_cannot_act_and_ends_when_revoked(tab, sqlite_client):
    define(sqlite_client)
    search = sqlite_client.start_search("drawer", "kitchen", method="sobol")
    reader = sqlite_client.create_token("reader", "read-only").token

    tab.goto(sqlite_client.http.url)
    for token in ("wrong", "не тот", f" {reader} "):
        tab.get_by_label("Token").fill(token)
        tab.get_by_role("button", name="Sign in").click()
        if reader not in token:
            expect(tab.get_by_role("alert")).to_contain_text("does not know that token")
    tab.get_by_role("link", name="kitchen").click()
    expect(tab.locator("h1")).to_contain_text(search.status)
    expect(tab.get_by_role("button")).to_have_text(["Sign out"])

    sqlite_client.revoke_token("reader")
    expect(tab.get_by_role("alert")).to_contain_text("revoked")
