"""Tokens, roles and limits."""

import http.client
import re
import stat
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from sqlalchemy import select

from evis import Client, Refused, Report, Unavailable, credentials, limits
from evis_service.tokens import admin_token
from evis_storage import schema
from evis_storage.database import Database
from support.kitchens import call, define, register

WORKER_CALLS = {
    "GET /v1/tasks",
    "GET /v1/tasks/1",
    "GET /v1/contexts",
    "GET /v1/contexts/1",
    "POST /v1/workers",
    "DELETE /v1/workers/1",
    "POST /v1/workers/1/lease",
    "POST /v1/leases/1/heartbeat",
    "POST /v1/leases/1/report",
    "POST /v1/leases/1/release",
    "PUT /v1/leases/1/video",
}


def every_call(client):
    paths = call(client, "GET", "/openapi.json").json()["paths"]
    return {
        f"{method.upper()} {re.sub(r'{.*?}', '1', path)}"
        for path, methods in paths.items()
        for method in methods
    }


def admitted(client, token, refusal):
    calls = every_call(client)
    return {each for each in calls if call(client, *each.split(), token=token).status != refusal}


def as_role(client, name, role):
    return Client(client.http.url, client.create_token(name, role).token)


@pytest.mark.parametrize("token", [None, "wrong", "é"])
def test_only_health_answers_without_a_valid_token(sqlite_client, token):
    assert admitted(sqlite_client, token, 401) == {"GET /healthz"}


def test_each_role_makes_its_own_calls_alone(sqlite_client):
    calls = every_call(sqlite_client)
    reads = {each for each in calls if each.startswith("GET ")} - {"GET /v1/tokens"}
    assert {"GET /metrics", "GET /v1/export", "GET /v1/rollouts/1/video"} <= reads
    for role, expected in [
        ("admin", calls),
        ("read-only", reads | {"POST /v1/sign-ins"}),
        ("worker", WORKER_CALLS | {"GET /healthz"}),
    ]:
        token = sqlite_client.create_token(role, role).token
        assert admitted(sqlite_client, token, 403) == expected


def test_a_robot_gets_poses_and_reports_runs_in_its_own_contexts_alone(sqlite_client):
    define(sqlite_client, ["1", "other"])
    own, other = (sqlite_client.start_search("drawer", name) for name in ("1", "other"))
    robot = Client(sqlite_client.http.url, sqlite_client.create_token("r", "robot", ["1"]).token)
    assert admitted(sqlite_client, robot.http.token, 403) == {
        "GET /healthz",
        "GET /v1/searches/1",
        "GET /v1/tasks/1/contexts/1/initiation",
        "POST /v1/tasks/1/contexts/1/initiation",
        "POST /v1/tasks/1/contexts/1/outcomes",
    }
    assert robot.request_initiation("drawer", "1").id == own.id
    for act in (
        lambda: robot.search(other.id),
        lambda: robot.initiation("drawer", "other"),
        lambda: robot.request_initiation("drawer", "other"),
        lambda: robot.report_run("drawer", "other", {"x": 0, "y": 0.5}, True),
    ):
        with pytest.raises(Refused) as refusal:
            act()
        assert refusal.value.status == 403


def test_a_worker_reports_only_its_own_leases(client):
    define(client)
    client.start_search("drawer", "kitchen")
    owner, other = as_role(client, "a", "worker"), as_role(client, "b", "worker")
    worker = register(owner)
    lease = owner.lease(worker)
    for act in (
        lambda: other.lease(worker),
        lambda: other.retire(worker),
        lambda: other.heartbeat(lease.id),
        lambda: other.release(lease.id),
        lambda: other.report(lease.id, Report(outcome="failure")),
    ):
        with pytest.raises(Refused, match="another token"):
            act()
    assert owner.report(lease.id, Report(outcome="success")).rollout


def test_tokens_are_stored_hashed_and_stop_when_revoked(client, database_url):
    reader = as_role(client, "screen", "read-only")
    assert list(reader.tasks()) == []
    with pytest.raises(Refused, match="is named 'screen'"):
        client.create_token("screen", "admin")
    with closing(Database(database_url)) as database, database.read() as connection:
        assert reader.http.token not in repr(connection.execute(select(schema.tokens)).all())

    client.revoke_token("screen")
    with pytest.raises(Refused, match="not valid"):
        list(reader.tasks())
    assert list(client.tokens()) == []
    assert list(as_role(client, "screen", "read-only").tasks()) == []


def test_the_first_start_saves_a_private_token_for_this_machine_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    token = admin_token()
    assert admin_token() == token == credentials.token_for("http://localhost:8000")
    assert stat.S_IMODE(credentials.token_file().stat().st_mode) == 0o600
    assert credentials.token_for("https://evis.example") is None
    monkeypatch.setenv("EVIS_TOKEN", "given")
    assert admin_token() == "given"


def test_another_website_is_given_no_way_in(sqlite_client):
    asking = {"Origin": "https://other.example", "Access-Control-Request-Method": "POST"}
    for method, token in [("OPTIONS", None), ("GET", ...)]:
        reply = call(sqlite_client, method, "/v1/searches", token=token, headers=asking)
        assert not {"access-control-allow-origin", "set-cookie"} & {
            k.lower() for k in reply.headers
        }
    cookie = {"Cookie": f"token={sqlite_client.http.token}"}
    assert call(sqlite_client, "GET", "/v1/tasks", token=None, headers=cookie).status == 401


def test_a_body_declared_too_large_is_refused_unread(sqlite_client):
    with closing(http.client.HTTPConnection(urlsplit(sqlite_client.http.url).netloc)) as connection:
        headers = {"Authorization": f"Bearer {sqlite_client.http.token}"}
        connection.request("POST", "/v1/rollouts", headers=headers | {"Content-Length": "9" * 12})
        reply = connection.getresponse()
        assert (reply.status, b"16 MiB" in reply.read()) == (413, True)


def test_a_chunked_body_is_cut_off_at_the_limit(sqlite_client):
    chunks = (b" " * limits.MEBIBYTE for _ in range(17))
    assert call(sqlite_client, "POST", "/v1/rollouts", chunks).status == 413


def test_waiting_requests_past_the_limit_are_told_to_try_later(sqlite_client, monkeypatch):
    define(sqlite_client)
    monkeypatch.setattr(limits, "WAITING_REQUESTS", 0)
    with pytest.raises(Unavailable, match="which is the limit"):
        sqlite_client.lease(register(sqlite_client), wait=5)


def test_a_robot_is_not_told_of_other_contexts_in_a_searchs_history(sqlite_client):
    define(sqlite_client, ["kitchen", "secret-lab"])
    search = sqlite_client.start_search("drawer", "kitchen", history=["kitchen", "secret-lab"])
    token = sqlite_client.create_token("rover", "robot", ["kitchen"]).token
    robot = Client(sqlite_client.http.url, token)
    shared = robot.request_initiation("drawer", "kitchen")
    assert (shared.id, shared.history) == (search.id, ["kitchen"])
    assert robot.search(search.id).history == ["kitchen"]
    assert sqlite_client.search(search.id).history == ["kitchen", "secret-lab"]
