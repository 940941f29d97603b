"""Imports into a live service: all or nothing, once only, and undone whole."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
import urllib3
from click.testing import CliRunner

from evis import ContextSpec, NotFound, Refused, read_task
from evis.limits import MEBIBYTE
from evis.models.imports import ImportOptions
from evis.tables.table import TableError
from evis_cli.main import main
from evis_service.history.imports import isolation
from support.history import DRAWER, LOG, ROLLOUTS, saved, stored


def evis(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def costs(client):
    return client.http.send("GET", "/v1/costs?group_by=context").json()


def test_an_import_is_stored_once_and_undone_whole(client, tmp_path):
    client.put_task("drawer", DRAWER)
    client.put_context("a")
    before, file, steps = costs(client), saved(tmp_path, LOG), []

    report = client.import_file(file, "drawer", on_progress=lambda p: steps.append(p.step))
    assert (report.stored, report.successes, report.failures, report.new_contexts) == (3, 2, 1, 1)
    assert stored(client) == ROLLOUTS
    assert {(r.source, r.purpose) for r in client.rollouts()} == {("log.csv", "history")}
    assert {"sending", "reading"} <= set(steps)
    assert costs(client)["total"]["imported"]["rollouts"] == 3

    again = client.import_file(file, "drawer")
    assert (again.id, again.stored, again.already_stored) == (None, 0, 3)
    assert [item.id for item in client.imports("drawer")] == [report.id]

    client.undo_import(report.id)
    assert (stored(client), list(client.imports()), costs(client)) == ([], [], before)
    assert [context.name for context in client.contexts()] == ["a"]
    with pytest.raises(NotFound):
        client.undo_import(report.id)


@pytest.mark.usefixtures("_in_process")
def test_a_search_learns_from_an_import_until_it_is_undone(sqlite_client, tmp_path):
    client = sqlite_client
    report = client.import_file(saved(tmp_path, LOG), "drawer", policy="p")
    assert client.start_search("drawer", "a").history_size == 3
    client.undo_import(report.id)
    assert client.start_search("drawer", "a").history_size == 0


def test_a_dry_run_and_a_faulty_file_leave_nothing(sqlite_client, tmp_path):
    client = sqlite_client
    report = client.import_file(saved(tmp_path, LOG), "drawer", dry_run=True)
    assert (report.id, report.stored, len(report.new_task.space)) == (None, 3, 3)
    with pytest.raises(NotFound, match=r"x -0\.25 to 0\.1.*--policy"):
        client.import_file(saved(tmp_path, LOG), "drawer")
    with pytest.raises(Refused, match=r"log\.csv: row 5, column 'success'"):
        client.import_file(saved(tmp_path, LOG + "c,0,0.5,0,maybe\n"), "drawer", policy="p")
    assert not [*client.tasks(), *client.contexts(), *client.rollouts(), *client.imports()]


@pytest.mark.usefixtures("_in_process")
def test_a_plain_body_and_a_form_are_both_taken(sqlite_client):
    client = sqlite_client
    client.put_task("drawer", DRAWER)
    body, address = LOG.replace("success", "ok"), "/v1/imports?task=drawer&map=outcome=ok"

    def post(body, kind="application/x-www-form-urlencoded", more=""):
        return client.http.send("POST", address + more, body, content_type=kind).status

    assert (post(body.encode()), stored(client)) == (201, ROLLOUTS)
    assert post(*urllib3.encode_multipart_formdata({"file": ("f", body)})) == 200
    with pytest.raises(Refused, match="not this 'other'"):
        post(*urllib3.encode_multipart_formdata({"other": ("f", body)}))
    with pytest.raises(Refused, match="dryrun"):
        post(body.encode(), more="&dryrun=1")


@pytest.mark.usefixtures("_in_process")
def test_two_services_given_one_file_at_once_store_it_once(client, database_url, tmp_path):
    from evis_service.history.imports import importing
    from evis_storage.database import Database

    client.put_task("drawer", DRAWER)
    both_checked = threading.Barrier(2, timeout=120)

    def one_service(name):
        (folder := tmp_path / name).mkdir()
        saved(folder, LOG).rename(folder / "file")
        database = Database(database_url)

        def tell(progress):
            if progress.step == "saving":
                both_checked.wait()

        report = importing.import_file(database, folder, ImportOptions(task="drawer"), tell)
        database.close()
        return report.stored

    with ThreadPoolExecutor() as threads:
        assert sorted(threads.map(one_service, "ab")) == [0, 3]
    assert stored(client) == ROLLOUTS


@pytest.mark.usefixtures("_in_process")
def test_a_fault_while_saving_leaves_nothing(client, tmp_path, monkeypatch):
    from evis_service import refusals
    from evis_storage import cost_sums

    def broken(*_):
        raise refusals.conflict("no room")

    monkeypatch.setattr(cost_sums, "add_history", broken)
    with pytest.raises(Refused, match="no room"):
        client.import_file(saved(tmp_path, LOG), "drawer", policy="p")
    assert not [*client.tasks(), *client.contexts(), *client.rollouts(), *client.imports()]


@pytest.mark.usefixtures("_in_process")
def test_a_table_of_contexts_extends_them_but_never_contradicts(sqlite_client, tmp_path):
    client = sqlite_client
    client.put_task("drawer", DRAWER)
    client.put_context("a", ContextSpec(attributes={"layout": 1}, features={"depth": 2}))
    file = saved(tmp_path, LOG)
    with pytest.raises(Refused, match="layout = 1 here but 2 in the file"):
        client.import_file(
            file, "drawer", contexts=saved(tmp_path, "name,attributes.layout\na,2", "c")
        )
    client.import_file(file, "drawer", contexts=saved(tmp_path, "context,width\na,0.5\nz,1", "c"))
    assert {c.name: (c.attributes, c.features) for c in client.contexts()} == {
        "a": ({"layout": 1}, {"depth": 2, "width": 0.5}),
        "b": ({}, {}),
        "z": ({}, {"width": 1}),
    }


def test_a_small_file_that_unpacks_to_gigabytes_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "BASE_MEMORY", 250 * MEBIBYTE)
    file = tmp_path / "file"
    wide = pl.Series([" " + "x" * 20_000], dtype=pl.Categorical).new_from_index(0, 200_000)
    pl.DataFrame({"context": wide}).with_columns(x=0, y=0, yaw=0, success=1).write_parquet(file)
    assert file.stat().st_size < MEBIBYTE
    job = isolation.Job(options=ImportOptions(task="drawer"), task=DRAWER)
    with pytest.raises(TableError, match="unpacks to more than"):
        isolation.read_apart(job, tmp_path, lambda: None)


@pytest.mark.usefixtures("_in_process")
def test_the_commands_from_a_first_file_to_its_undoing(sqlite_client, tmp_path):
    file = saved(tmp_path, LOG + "b,0,0.5,0,error\n")
    proposed = saved(
        tmp_path, evis("import", file, "--task", "drawer", "--propose").stdout, "t.yaml"
    )
    assert [axis.name for axis in read_task(proposed).space] == ["x", "y", "yaw"]
    assert evis("task", "add", proposed).exit_code == 0

    said = evis("import", file, "--task", "drawer").stdout
    assert "stored 3 rollouts from 4 rows" in said
    assert "Skipped 1 row(s)" in said
    listed = json.loads(evis("imports", "list", "--json").stdout)
    assert "log.csv" in evis("imports").stdout
    assert evis("export", "--task", "drawer", "--bare").stdout.splitlines()[::3] == [
        "context,x,y,yaw,outcome,stages_completed",
        "b,-0.25,0.6,0.5,failure,0",
    ]
    assert "Removed the 3 rollouts" in evis("imports", "undo", listed["id"]).stdout

    kept = saved(tmp_path, "an older export", "out.csv")
    failed = evis("export", "--task", "absent", kept)
    assert (failed.exit_code, kept.read_text()) == (1, "an older export")
    assert "no task 'absent'" in failed.stderr
