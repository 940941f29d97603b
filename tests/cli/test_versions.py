"""evis task next, and adaptive qualification from the command line."""

import json

from click.testing import CliRunner

from evis import SiteSpec
from evis_cli.main import main
from support.commands import run_with_worker
from support.kitchens import define, work

NEXT = ["task", "next", "drawer", "v2", "--policy", "p2"]


def test_the_next_version_is_qualified_wherever_there_was_an_answer(client):
    define(client, ["same", "shifted", "broken", "unsearched"])
    site = SiteSpec(blocked=[{"y": [0.8, 1]}], fixture={"x": 2, "y": 3, "heading": 0})
    client.put_site("drawer", "shifted", site)
    for context in ("same", "shifted", "broken"):
        client.start_search("drawer", context, qualification={"m": 3, "n": 3})
        work(client)
    old = {each.context: each.configuration for each in client.answers("drawer")}

    for _ in range(30):
        certified = client.report_run("drawer", "shifted", old["shifted"], True).answer
    assert certified.evidence.certified

    def retrained(lease):
        has_moved = lease.context == "shifted" and lease.configuration == old["shifted"]
        return "failure" if has_moved or lease.context == "broken" else "success"

    result = run_with_worker(client, "v2", retrained, *NEXT, "--json")
    summary = json.loads(result.stdout)
    assert result.exit_code == 3
    changes = {each["context"]: each["change"] for each in summary["contexts"]}
    assert changes == {"same": "kept", "shifted": "moved", "broken": "abstained"}
    assert summary["queries"] == len(list(client.rollouts("v2")))
    moved = client.initiation("v2", "shifted")
    assert (moved.qualification.m, moved.map_pose is not None) == (3, True)
    assert client.site("v2", "shifted").blocked == site.blocked
    assert client.initiation("drawer", "shifted").configuration == old["shifted"]

    again = CliRunner().invoke(main, NEXT)
    assert f"1 abstained, 1 kept, 1 moved, in {summary['queries']} queries" in again.stdout
    assert summary["queries"] == len(list(client.rollouts("v2")))


def test_a_task_with_no_answers_only_gets_its_next_version(sqlite_client):
    define(sqlite_client)
    refused = CliRunner().invoke(main, [*NEXT, "--qualification", "none"])
    assert "needs qualification" in refused.output
    assert "nothing was run" in CliRunner().invoke(main, NEXT).stdout
    assert "learns_from:\n- drawer" in CliRunner().invoke(main, ["task", "show", "v2"]).stdout


def test_an_adaptive_search_states_its_chance_apart_from_its_bound(sqlite_client):
    define(sqlite_client)
    arguments = "search", "-t", "drawer", "kitchen", "--qualification", "Adaptive"
    result = run_with_worker(sqlite_client, "drawer", lambda lease: "success", *arguments)
    assert "5 of 5 fresh trials; screened, at least 41.6% success" in result.stdout
    assert "% chance, with the task's history" in result.stdout
