"""`evis costs`."""

import csv
import json

from click.testing import CliRunner

from evis import Report, Timings
from evis_cli.main import main
from support.kitchens import call, define, register, work


def costs(*arguments):
    return CliRunner().invoke(main, ["costs", *arguments])


def test_it_says_when_nothing_has_been_spent(sqlite_client):
    assert costs().output == "Nothing has been spent yet.\n"
    assert costs("--by", "history").output == "No search has ended yet.\n"


def test_tables_and_json_show_what_was_spent(sqlite_client):
    define(sqlite_client)
    sqlite_client.start_search("drawer", "kitchen", method="sobol")
    worker = register(sqlite_client)
    while lease := sqlite_client.lease(worker):
        sqlite_client.report(lease.id, Report(outcome="success", timings=Timings(total=600)))

    header, line, _total, saving = costs("--by", "context", "--rate", "50").output.splitlines()
    assert " ".join(line.split()) == "kitchen 6 1 5 0 0 60.0 min 50.00 1 6.0 70%"
    assert len(line) == len(header)
    assert saving == "Stopping early saved 14 of 20 budgeted queries: about 2.3 h, worth 116.67."
    band = costs("--by", "history").output.splitlines()[1]
    assert " ".join(band.split()) == "sobol 5-of-6 0 to 0 1 0 6 6.0 6.0"
    for view, path in (("worker", "/v1/costs?group_by=worker"), ("history", "/v1/costs/history")):
        printed = json.loads(costs("--by", view, "--json").output)
        assert printed == call(sqlite_client, "GET", path).json()


def test_an_unknown_task_is_named(sqlite_client):
    result = costs("--task", "door")
    assert result.exit_code != 0
    assert "There is no task 'door'" in result.output


def test_a_name_that_looks_like_a_number_is_shown_as_it_is(sqlite_client):
    define(sqlite_client, ["007", "1e3"])
    for context in ("007", "1e3"):
        sqlite_client.start_search("drawer", context, qualification=None)
    work(sqlite_client, lambda lease: "success")
    lines = costs("--by", "context").output.splitlines()
    assert [line.split()[0] for line in lines[1:3]] == ["1e3", "007"]


def test_csv_has_every_line_and_the_total_and_no_formula(sqlite_client):
    assert costs("--csv").output.splitlines()[1].startswith("total,0,")
    define(sqlite_client, ["=1+1", "a,b"])
    for context in ("=1+1", "a,b"):
        sqlite_client.start_search("drawer", context, qualification={"m": 1, "n": 1})
    work(sqlite_client, lambda lease: "success")
    rows = list(csv.DictReader(costs("--by", "context", "--csv").output.splitlines()))
    shown = [(row["context"], row["queries"], row["saved_queries"]) for row in rows]
    assert shown == [("'=1+1", "2", "18"), ("a,b", "2", "18"), ("total", "4", "36")]
    assert "--csv goes with" in costs("--csv", "--json").output


def test_lines_can_be_sorted_and_names_are_listed_as_people_count(sqlite_client):
    define(sqlite_client, ["room-10", "room-2"])
    for room, rule in {"room-2": None, "room-10": {"m": 1, "n": 1}}.items():
        sqlite_client.start_search("drawer", room, qualification=rule)
    work(sqlite_client, lambda lease: "success")

    def rooms(result):
        return [word for word in result.output.split() if word.startswith("room-")]

    assert rooms(CliRunner().invoke(main, ["context", "list"])) == ["room-2", "room-10"]
    assert rooms(costs("--by", "context")) == ["room-2", "room-10"]
    assert rooms(costs("--by", "context", "--sort", "queries")) == ["room-10", "room-2"]
    assert rooms(costs("--by", "context", "--reverse")) == ["room-10", "room-2"]
