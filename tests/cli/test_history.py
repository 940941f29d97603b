"""Every option of `evis import` and `evis export`, through the command and a live service."""

import json
import math
import shlex

import pytest
from click.testing import CliRunner

from evis_cli.main import main
from evis_service.history.imports import importing, isolation
from support.history import DRAWER, HEADER, LOG, ROLLOUTS, TWO_STAGES, saved, stored

START = ("a", [0.1, 0.5, 0], "success")
FILES = {
    "poses.csv": "episode,x,y,yaw\n7,0.1,0.5,0\n",
    "rooms.csv": "context,width\na,0.5\n",
}


@pytest.fixture
def evis(sqlite_client, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "read_apart", lambda job, folder, _: isolation.read(job, folder))
    monkeypatch.chdir(tmp_path)
    sqlite_client.put_task("drawer", DRAWER)

    def evis(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return evis


OPTIONS = {
    "--map x=across --map outcome=won": "context,across,y,yaw,won\na,0.1,0.5,0,1\n",
    "--context a": "x,y,yaw,success\n0.1,0.5,0,1\n",
    "--poses poses.csv --on trial=episode": "context,trial,success\na,7,1\n",
    "--where context=a": HEADER + "a,0.1,0.5,0,1\nb,0,0.5,0,0\n",
    "--means opened=success": HEADER + "a,0.1,0.5,0,opened\n",
    "--success-at 0.9": HEADER + "a,0.1,0.5,0,0.95\n",
    "--success-at -1": HEADER + "a,0.1,0.5,0,-0.5\n",
    "--stage opened": "context,x,y,yaw,opened\na,0.1,0.5,0,yes\n",
    "--unit x=cm --unit y=mm": HEADER + "a,10,500,0,1\n",
    f"--fixture 2,3,{math.pi / 2}": HEADER + f"a,2.1,2.5,{math.pi / 2},1\n",
    "--origin 2,3,0": HEADER + "a,2.1,3.5,0,1\n",
    "--part b": json.dumps(
        {k: [{"context": "a", "x": 0.1, "y": 0.5, "yaw": 0, "success": k == "b"}] for k in "ab"}
    ),
    "--contexts rooms.csv": HEADER + "a,0.1,0.5,0,1\n",
}


def test_each_option_of_reading_gives_the_same_rollout(evis, sqlite_client, tmp_path):
    for name, content in FILES.items():
        saved(tmp_path, content, name)
    for options, content in OPTIONS.items():
        saved(tmp_path, content)
        report = json.loads(evis(f"import log.csv --task drawer --json {options}"))
        assert stored(sqlite_client) == [START], options
        evis(f"imports undo {report['id']}")
    assert sqlite_client.context("a").features == {"width": 0.5}


def test_a_dry_run_an_overlap_and_again(evis, sqlite_client, tmp_path):
    saved(tmp_path, LOG, "copy.csv"), saved(tmp_path, LOG)
    assert "would store 3" in evis("import log.csv --task drawer --dry-run")
    assert "--overlap" in evis("import log.csv copy.csv --task drawer", 1)
    assert "stored 0" in evis("import copy.csv --task drawer --overlap repeat")
    evis("import copy.csv --task drawer --overlap new")
    evis("import log.csv --task drawer --again")
    assert stored(sqlite_client) == ROLLOUTS * 3
    assert len(evis("imports list --task drawer --json").splitlines()) == 3


def test_a_folder_for_each_scene(evis, sqlite_client, tmp_path):
    for scene in ("oak", "elm"):
        saved(tmp_path, "x,y,yaw,success\n0.1,0.5,0,1\n", f"{scene}/results.csv")
    line = "import oak/results.csv elm/results.csv --task drawer --context"
    assert "'{folder}'" in evis(f"{line} {{file}}", 2)
    assert stored(sqlite_client) == []
    evis(f"{line} {{folder}}")
    assert [(r.context, r.source) for r in sqlite_client.rollouts()] == [
        ("oak", "oak/results.csv"),
        ("elm", "elm/results.csv"),
    ]


def test_a_task_made_without_units_can_be_given_them(evis, sqlite_client, tmp_path):
    saved(tmp_path, LOG), saved(tmp_path, "context,x_cm,y,yaw,success\nc,10,0.5,0,1\n", "cm.csv")
    evis("import log.csv --task new --policy scripted-1")
    assert "gives it no unit" in evis("import cm.csv --task new", 1)
    sqlite_client.put_task("new", DRAWER.model_copy(update={"stages": ["task"]}))
    evis("import cm.csv --task new")
    assert stored(sqlite_client, "new")[-1] == ("c", *START[1:])


def test_the_options_of_export(evis, sqlite_client, tmp_path):
    sqlite_client.put_task("drawer", TWO_STAGES)
    saved(tmp_path, LOG), saved(tmp_path, FILES["rooms.csv"], "rooms.csv")
    evis("import log.csv --task drawer --contexts rooms.csv")
    printed = evis("export --task drawer --format jsonl --context a --bare --contexts out.csv")
    row = {
        "context": "a",
        "x": 0.1,
        "y": 0.5,
        "yaw": 0,
        "outcome": "success",
        "stages_completed": 2,
    }
    assert list(map(json.loads, printed.splitlines())) == [row, row]
    assert (tmp_path / "out.csv").read_text() == FILES["rooms.csv"]
    evis("export bare.csv --task drawer --bare")
    assert "stored 0" in evis("import bare.csv --task drawer")
