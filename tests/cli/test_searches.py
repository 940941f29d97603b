"""evis searches, and what evis search says of several."""

import json

from click.testing import CliRunner

from evis_cli.main import main
from support.commands import run_with_worker
from support.kitchens import define, work


def listed(*arguments):
    return CliRunner().invoke(main, ["searches", *arguments])


def test_searches_are_listed_newest_first_and_filtered(sqlite_client):
    assert listed().stdout == "There is no such search.\n"
    define(sqlite_client, ["a", "007"])
    sqlite_client.start_search("drawer", "a")
    work(sqlite_client, lambda lease: "success")
    sqlite_client.start_search("drawer", "007")
    assert [" ".join(line.split()[:7]) for line in listed().stdout.splitlines()[1:]] == [
        "2 drawer 007 running 0 of 20",
        "1 drawer a accepted 6 of 20",
    ]
    assert json.loads(listed("--status", "accepted", "--json").stdout)["context"] == "a"
    cut = listed("--limit", "1", "--json")
    assert (json.loads(cut.stdout)["id"], "older ones" in cut.stderr) == (2, True)
    assert "no task 'door'" in listed("-t", "door").stderr


def test_several_are_summed_up_with_no_guess_where_nothing_worked_and_no_bar(sqlite_client):
    define(sqlite_client, ["room-1", "room-2"])
    outcomes = {"room-1": "success", "room-2": "failure"}
    arguments = "search", "-t", "drawer", "room-*"
    result = run_with_worker(sqlite_client, "drawer", lambda x: outcomes[x.context], *arguments)
    assert "2 searches: 1 accepted, 1 abstained, in 21 queries" in result.stdout.splitlines()[-1]
    assert "Best guess" not in result.stdout
    assert "%|" not in result.stderr
