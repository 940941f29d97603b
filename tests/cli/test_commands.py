"""The everyday commands, against a live service."""

import json
import socket
import subprocess
import sys
import threading
import webbrowser
from collections import Counter
from contextlib import suppress
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from evis import Client, EvisError, Unavailable, read_task
from evis_cli.main import main
from evis_workers import run_worker
from support.kitchens import add_sided_history, define, in_the_sweet_spot, register, work
from support.workers import running, until

YAML = """
policy: scripted-1
stages: [open]
space:
  - {name: x, low: -7e-1, high: 0.7, unit: m}
  - {name: y, low: .35, high: 1, unit: m}
"""
TOML = """
policy = "scripted-1"
stages = ["open"]
space = [
  {name = "x", low = -0.7, high = 0.7, unit = "m"},
  {name = "y", low = 0.35, high = 1, unit = "m"},
]
"""


def evis(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def robot(sqlite_client):
    """A worker for which `hopeless` never works, and `broken` breaks until it is mended."""
    define(sqlite_client, ["kitchen-1", "kitchen-2", "hopeless", "broken"])
    stop, mended = threading.Event(), threading.Event()

    def run(lease):
        if lease.context == "broken" and not mended.is_set():
            raise OSError("the arm is unplugged")
        return "failure" if lease.context == "hopeless" else in_the_sweet_spot(lease)

    thread = threading.Thread(target=run_worker, args=(run, ["drawer"]), kwargs={"stop": stop})
    thread.start()
    yield mended
    stop.set()
    thread.join()


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from evis_cli.main import main; main(['--help'], standalone_mode=False);"
        "print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"evis_cli.commands.serve" in printed.split()
    assert not {b"numpy", b"pydantic", b"sqlalchemy", b"urllib3"} & set(printed.split())


def test_search_shows_each_query_and_the_answer(robot):
    result = evis("search", "-t", "drawer", "kitchen-1", "--method", "sobol")
    lines = [line.split() for line in result.stderr.splitlines() if line.endswith("left")]
    assert result.exit_code == 0
    assert [line[0] for line in lines[-6:]] == ["discovery"] + ["qualification"] * 5
    assert [int(line[-2]) for line in lines] == list(range(19, 19 - len(lines), -1))
    assert (
        "5 of 5 fresh trials; screened, at least 47.8% success at 95% confidence" in result.stdout
    )


def test_search_exits_by_the_worst_ending(robot):
    def search(*contexts):
        result = evis("search", "--task", "drawer", "--json", *contexts)
        return result.exit_code, [json.loads(line)["status"] for line in result.stdout.splitlines()]

    assert search("kitchen-*") == (0, ["accepted"] * 2)
    assert search("kitchen-1", "--context", "hopeless") == (3, ["accepted", "abstained"])
    assert search("hopeless", "broken") == (1, ["abstained", "paused"])


def test_a_paused_search_names_the_cause_and_resumes(robot):
    paused = evis("search", "-t", "drawer", "broken")
    assert "the arm is unplugged" in paused.stdout
    assert "evis resume 1" in paused.stdout
    robot.set()
    assert evis("resume", 1).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["kitchen", "nope"], "no context 'nope'"),
        (["kitchen", "--budget", "3"], "at least 6"),
        (["kitchen", "--qualification", "7-of-6"], "lower m or raise n"),
        (["kitchen", "--qualification", "most"], "like 5-of-6"),
        (["kitchen", "--certify", "80"], "success_rate"),
        (["kitchen", "--method", "magic"], "'sobol'"),
    ],
)
def test_a_bad_search_starts_nothing(sqlite_client, arguments, words):
    define(sqlite_client)
    result = evis("search", "-t", "drawer", *arguments)
    assert (result.exit_code, list(sqlite_client.searches())) == (1, [])
    assert words in result.stderr


def test_collect_records_history_in_each_context(robot, sqlite_client):
    result = evis("collect", "-t", "drawer", "kitchen-*", "--poses", 8)
    assert result.stdout.splitlines() == [f"kitchen-{n}: 4 successes in 8 rollouts" for n in (1, 2)]
    assert len(list(sqlite_client.rollouts("drawer"))) == 16
    assert "unplugged" in evis("collect", "-t", "drawer", "broken").stderr


def test_definitions_and_tokens_round_trip(sqlite_client, tmp_path):
    (tmp_path / "drawer.yaml").write_text(YAML)
    evis("task", "add", tmp_path / "drawer.yaml")
    (tmp_path / "shown.yaml").write_text(evis("task", "show", "drawer").stdout)
    assert read_task(tmp_path / "shown.yaml") == sqlite_client.task("drawer")

    evis("context", "add", "lab", "-a", "layout=7", "-a", "assets=real")
    evis("context", "add", "lab", "-f", "width=0.5")
    assert (
        evis("context", "list").stdout == 'lab\t{"layout": 7, "assets": "real"}\t{"width": 0.5}\n'
    )

    assert evis("token", "create", "arm", "--role", "worker").stdout.startswith("evis_")
    assert evis("token", "list").stdout.startswith("arm\tworker")
    evis("token", "revoke", "arm")
    assert evis("token", "list").stdout == ""


def test_yaml_and_toml_give_one_task_however_they_were_saved(tmp_path):
    (tmp_path / "drawer.yml").write_text(YAML)
    (tmp_path / "drawer.TOML").write_text(TOML, encoding="utf-8-sig", newline="\r\n")
    task = read_task(tmp_path / "drawer.yml")
    assert task == read_task(tmp_path / "drawer.TOML")
    assert (task.name, task.space[0].low, task.space[1].high) == ("drawer", -0.7, 1.0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (YAML + "policy: other", "appears twice"),
        (YAML + "setup: {a: &a [1], b: *a}", "alias"),
        (YAML + "setup: !!python/object/apply:os.getcwd []", "constructor"),
        (YAML + "stage: [open]", "stage: Extra"),
        (YAML.replace("0.7", "0,7"), "space.0"),
        ("[" * 5000, "drawer.yaml"),
        ("", "expected the keys"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_faulty_task_file_names_the_cause(tmp_path, text, words):
    (tmp_path / "drawer.yaml").write_text(text)
    with pytest.raises(EvisError, match=words):
        read_task(tmp_path / "drawer.yaml")


@pytest.mark.parametrize(
    "rule", ["2-of-3", "2/3", "2-OF-3", "none", "3-of-2", "2 of 3", "1-of-99999"]
)
def test_search_and_its_benchmark_read_a_rule_alike(sqlite_client, rule):
    define(sqlite_client)
    search = evis("search", "-t", "drawer", "kitchen", "--no-wait", "--qualification", rule)
    options = ("--problem", "few-candidates", "--method", "sobol", "--draws", "1")
    bench = evis("bench", "search", *options, "--qualification", rule)
    assert (search.exit_code == 0) == (rule in {"2-of-3", "2/3", "2-OF-3", "none"})
    assert (bench.exit_code, bench.stderr) == (search.exit_code, search.stderr)


def test_a_free_start_leaves_the_budget_as_it_was(sqlite_client):
    define(sqlite_client)
    search = sqlite_client.start_search("drawer", "kitchen", method="sobol")
    script = iter(["infeasible", "success", "infeasible", *["success"] * 5])
    work(sqlite_client, lambda lease: next(script))
    lines = evis("resume", str(search.id)).stderr.splitlines()
    assert [int(line.split()[-2]) for line in lines] == list(range(20, 12, -1))


def test_the_options_of_a_search_reach_it(sqlite_client):
    define(sqlite_client, ["kitchen", "old", "other"])
    add_sided_history(sqlite_client, {"old": 1, "other": -1}, range(-2, 3))
    line = "search -t drawer kitchen --no-wait --json --certify 0.5 --confidence 0.9 --history old"
    result = evis(*line.split(), "--parallelism", 3, "--confirmations", 2, "--seed", 4)
    search = sqlite_client.search(json.loads(result.stdout)["id"])
    assert search.qualification.model_dump() == {"success_rate": 0.5, "confidence": 0.9}
    assert (search.history_size, search.seed, search.confirmation.requested) == (5, 4, 2)
    assert len(search.trials) == 3


def test_the_options_of_a_collection_reach_it(robot, sqlite_client):
    def collect(context, seed):
        options = ["--poses", 4, "--repeats", 2, "--extra-repeats", 3, "--seed", seed]
        assert evis("collect", "-t", "drawer", context, *options).exit_code == 0
        return list(sqlite_client.rollouts(context=context))

    first, second = collect("kitchen-1", 1), collect("kitchen-2", 2)
    counts = Counter((str(rollout.configuration), rollout.outcome) for rollout in first)
    assert {(outcome, n) for (_, outcome), n in counts.items()} == {("success", 5), ("failure", 2)}
    assert not {rollout.seed for rollout in first} & {rollout.seed for rollout in second}


def test_small_options(sqlite_client, monkeypatch):
    define(sqlite_client)
    evis("context", "changed", "kitchen", "--attribute", "layout=3")
    assert sqlite_client.context("kitchen").attributes == {"layout": 3}
    assert version("evis") in evis("--version").stdout
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda link: opened.append(link) or True)
    assert evis("dashboard", "--open").stdout == ""
    assert opened[0].startswith(f"{sqlite_client.http.url}/#token=")


@pytest.mark.parametrize("line", ["context add a/b", "task show lab/pick", "task retire a/b"])
def test_a_slash_in_a_name_is_named_as_the_cause(sqlite_client, line):
    result = evis(*line.split())
    assert (result.exit_code, "cannot hold '/'" in result.stderr) == (1, True)


def test_a_token_that_cannot_be_saved_says_what_to_set(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "file"))
    result = evis("serve", "--port", 0, "--database-url", f"sqlite:///{tmp_path}/evis.db")
    assert result.exit_code == 1
    assert "admin token could not be saved" in result.stderr
    assert "Set EVIS_TOKEN" in result.stderr


def test_serve_listens_where_told_and_sets_the_length_of_leases(sqlite_url):
    with socket.create_server(("127.0.0.2", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.2 --port {port} --lease-seconds 7 --database-url {sqlite_url}"
    with running(
        sys.executable, "-m", "evis_cli", "serve", *options.split(), env={"EVIS_TOKEN": "t"}
    ):
        client = Client(f"http://127.0.0.2:{port}", "t")

        def is_up():
            with suppress(Unavailable):
                return define(client) or True

        until(is_up)
        client.start_search("drawer", "kitchen", method="sobol")
        assert client.lease(register(client)).lease_seconds == 7
