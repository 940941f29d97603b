"""Real service processes and databases are killed, and nothing acknowledged is lost."""

import json
import os
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from filelock import FileLock

from evis import Client, Report, Unavailable
from evis_benchmarks.service.audit import audit
from evis_benchmarks.service.processes import Postgres, ServiceProcess
from evis_cli.main import main
from support.kitchens import call, define, in_the_sweet_spot, register, work
from support.servers import TOKEN, serving


def until_answered(action):
    for _ in range(100):
        try:
            return action()
        except Unavailable:
            time.sleep(0.1)
    return action()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_short_fault_run_breaks_no_promise(kind):
    line = f"bench faults --database {kind} --workers 10 --searches 12 --kills 2 --seed 0 --json"
    report = json.loads(CliRunner().invoke(main, line, catch_exceptions=False).stdout)
    counts = report["figures"]
    assert report["broken"] == []
    assert counts["acknowledged"] >= 12 * 6
    assert counts["service_killed"] + counts.get("database_killed", 0) == 2


def test_the_audit_notices_what_is_missing(sqlite_client):
    define(sqlite_client)
    sqlite_client.start_search("drawer", "kitchen")
    assert audit(sqlite_client, {7: (1, 0, "success")}) == [
        "rollout 7 was acknowledged as (1, 0, 'success') and is not stored so",
        "search 1 is running",
    ]


def test_a_restart_after_every_report_gives_the_same_search(database_url, tmp_path):
    def run(url, reports_between_restarts):
        with serving(url) as address:
            client = Client(address, TOKEN)
            define(client, ["kitchen", "old"])
            client.start_collection("drawer", "old", poses=12)
            work(client, lambda lease: "success" if lease.configuration["x"] > 0.2 else "failure")
            search, worker = client.start_search("drawer", "kitchen"), register(client)
        while search.status == "running":
            with serving(url) as address:
                client = Client(address, TOKEN)
                for _ in range(reports_between_restarts):
                    if lease := client.lease(worker):
                        client.report(lease.id, Report(outcome=in_the_sweet_spot(lease)))
                search = client.search(search.id)
        return search.status, [(each.configuration, each.seed) for each in search.trials]

    assert run(database_url, 1) == run(f"sqlite:///{tmp_path / 'unbroken.db'}", 20)


def test_work_made_in_one_process_wakes_a_worker_in_another(postgres, tmp_path):
    url = postgres.new_database()
    assert CliRunner().invoke(main, ["db", "upgrade", "--database-url", url]).exit_code == 0
    with ServiceProcess(url, tmp_path) as other, serving(url) as address:
        client = Client(address, TOKEN)
        define(client)
        threading.Timer(0.5, other.client().start_search, ["drawer", "kitchen"]).start()
        assert client.lease(register(client), wait=60).purpose == "discovery"


def test_a_file_that_an_older_service_holds_is_not_migrated(sqlite_url, tmp_path):
    with FileLock(tmp_path / "evis.db.lock"):
        second = CliRunner().invoke(main, ["serve", "--database-url", sqlite_url])
    assert "Another service is using" in second.output
    assert not (tmp_path / "evis.db").exists()


def test_a_second_service_on_one_sqlite_file_is_refused(sqlite_url, tmp_path):
    (tmp_path / "alias.db").symlink_to("evis.db")
    with serving(sqlite_url):
        second = CliRunner().invoke(
            main, ["serve", "--database-url", f"sqlite:///{tmp_path}/alias.db"]
        )
    assert second.exit_code == 1
    assert "Another service is using" in second.output


def test_a_database_that_is_down_gives_503_and_recovers():
    with Postgres() as postgres:
        url = postgres.new_database()
        CliRunner().invoke(main, ["db", "upgrade", "--database-url", url])
        with serving(url) as address:
            client = Client(address, TOKEN)
            define(client)
            search = client.start_search("drawer", "kitchen")
            lease, reader = client.lease(register(client)), client.create_token("r", "read-only")
            postgres.kill()
            report = ("POST", f"/v1/leases/{lease.id}/report", {"outcome": "success"})
            assert call(client, *report).status == 503
            assert call(client, "GET", "/v1/tasks", token=reader.token).status == 503
            assert call(client, "GET", "/healthz?ready=true").status == 503
            assert call(client, "GET", "/healthz").status == 200
            postgres.start()
            until_answered(lambda: client.report(lease.id, Report(outcome="success")))
            assert client.search(search.id).queries == 1


def test_a_full_disk_gives_503_and_recovers(sqlite_url, tmp_path):
    with ServiceProcess(sqlite_url, tmp_path) as service:
        client = service.client()
        define(client)
        search = client.start_search("drawer", "kitchen")
        lease = client.lease(register(client))
        # No file may grow past the size that the write-ahead log has now.
        full = ((tmp_path / "evis.db-wal").stat().st_size, resource.RLIM_INFINITY)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, full)
        assert call(client, "GET", "/healthz?ready=true").status == 503
        with pytest.raises(Unavailable, match="down, full or busy"):
            client.report(lease.id, Report(outcome="success"))
        # Room for a small write, but not for a report.
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (full[0] + 9000, full[1]))
        assert call(client, "GET", "/healthz?ready=true").status == 503
        assert client.search(search.id).queries == 0

        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (full[1], full[1]))
        assert call(client, "GET", "/healthz?ready=true").status == 200
        client.report(lease.id, Report(outcome="success"))
        assert client.search(search.id).queries == 1


def test_sigterm_ends_long_polls_and_logs_hold_no_token(sqlite_url, tmp_path):
    with ServiceProcess(sqlite_url, tmp_path, "--log-level=debug") as service:
        client = service.client()
        define(client)
        tokens = [service.token, client.create_token("w", "worker").token]
        for token in (*tokens, "mistyped-secret"):
            call(client, "GET", f"/v1/costs?token={token}", token=token)
        with ThreadPoolExecutor(1) as thread:
            poll = thread.submit(client.lease, register(client), 100)
            while b"evis_waiting_requests 1.0" not in call(client, "GET", "/metrics").data:
                time.sleep(0.02)
            service.process.send_signal(signal.SIGTERM)
            assert poll.result(25) is None
        service.process.wait(25)
    log = service.log.read_text()
    entries = [json.loads(line) for line in log.splitlines()]
    assert (entries[0]["action"], entries[-1]["action"]) == ("start", "stop")
    assert {401, 403} <= {entry.get("status") for entry in entries}
    assert not [token for token in (*tokens, "mistyped-secret") if token in log]


def test_a_backup_taken_while_serving_restores_and_resumes(
    client, database_url, request, tmp_path, monkeypatch
):
    def db(*arguments, url):
        return CliRunner().invoke(main, ["db", *map(str, arguments), "--database-url", url])

    restored_url = f"sqlite:///{tmp_path / 'restored.db'}"
    if database_url.startswith("postgres"):
        postgres = request.getfixturevalue("postgres")
        restored_url = postgres.new_database()
        monkeypatch.setenv("PATH", str(postgres.programs), prepend=os.pathsep)
    define(client)
    for _ in range(10):
        client.start_search("drawer", "kitchen", method="sobol")
    first = client.lease(register(client))
    kept = client.report(first.id, Report(outcome="failure")).rollout
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work, client, worker=register(client, lease_seconds=1))
        assert db("backup", tmp_path / "copy", url=database_url).exit_code == 0
        working.result()

    assert "never overwrites" in db("backup", tmp_path / "copy", url=database_url).output
    assert "new, empty one" in db("restore", tmp_path / "copy", url=database_url).output
    assert db("restore", tmp_path / "copy", url=restored_url).exit_code == 0
    with serving(restored_url, lease_seconds=1) as address:
        restored = Client(address, TOKEN)
        worker = register(restored, lease_seconds=60)
        while next(restored.searches(status="running"), None):
            work(restored, worker=worker)
        assert audit(restored, {kept: (first.search, first.seed, "failure")}) == []
