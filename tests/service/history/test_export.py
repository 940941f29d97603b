"""An export opens whole in another database, and adds nothing to its own."""

import csv
import random

import pytest

from evis import Client, ContextSpec, Refused, Report, RolloutRecord, TaskSpec
from support.history import DRAWER, LOG, TWO_STAGES, saved, stored
from support.kitchens import register
from support.servers import TOKEN, serving

pytestmark = pytest.mark.usefixtures("_in_process")

FORMATS = ("csv", "tsv", "jsonl", "parquet")
NAMES = ["=1+1", "'=quoted", "-2", "@sum;=x", 'say "hi", twice', "007", "1.0", "cafe\u0301", "NaN"]
SOURCES = [None, "", " padded ", "+cmd|' /C calc'!A0", "two\r\nlines", "\t=1", 'a, "b"', ' "q"']


@pytest.fixture
def other(tmp_path):
    with serving(f"sqlite:///{tmp_path / 'other.db'}") as url, Client(url, TOKEN) as client:
        yield client


def fill(client):
    draw = random.Random(1)
    client.put_task("drawer", TWO_STAGES.model_copy(update={"setup": {"note": "=(a|b)"}}))
    for index, name in enumerate(NAMES):
        spec = ContextSpec(attributes={"layout": [index, "=x"]}, features={"=w": draw.random()})
        client.put_context(name, spec if index else None)
    records = [
        RolloutRecord(
            task="drawer",
            context=NAMES[index % len(NAMES)],
            configuration={"x": draw.uniform(-1, 1), "y": 1e-7, "yaw": -1e11 * draw.random()},
            outcome=draw.choice(["success", "failure", "infeasible"]),
            seed=draw.choice([None, 2**63 - 1]),
            achieved=draw.choice([None, {"x": draw.random(), "lift": 2.0}]),
            timings={"total": draw.random()} if index % 2 else {},
            provenance={"simulator": "-sim 1"} if index % 3 else {},
            source=SOURCES[index % len(SOURCES)],
        )
        for index in range(24)
    ]
    client.add_rollouts(records + records[:2], keep_out_of_range=True)
    client.start_search("drawer", NAMES[0], method="sobol")
    client.report(client.lease(register(client)).id, Report(outcome="failure", stages_completed=1))


def everything(client):
    rollouts = [r.model_dump(exclude={"id", "search"}) for r in client.rollouts("drawer")]
    return client.task("drawer"), sorted(client.contexts(), key=lambda c: c.name), rollouts


@pytest.mark.parametrize("form", FORMATS)
def test_an_export_round_trips(client, other, tmp_path, form):
    fill(client)
    file, back = tmp_path / f"out.{form}", tmp_path / f"back.{form}"
    client.export("drawer", file)
    assert other.import_file(file, "drawer").stored == 27
    assert everything(other) == everything(client)
    assert client.import_file(file, "drawer").stored == 0

    other.import_file(saved(tmp_path, LOG), "drawer")
    other.export("drawer", back)
    assert client.import_file(back, "drawer").stored == 3
    assert everything(other) == everything(client)


def test_no_cell_of_a_csv_export_is_a_formula(sqlite_client, tmp_path):
    fill(sqlite_client)
    sqlite_client.export("drawer", tmp_path / "rollouts.csv")
    sqlite_client.export_contexts("drawer", tmp_path / "contexts.csv")
    for name in ("rollouts.csv", "contexts.csv"):
        with (tmp_path / name).open(newline="", encoding="utf-8") as stream:
            header, *rows = csv.reader(stream)
        texts = [
            c for row in rows for n, c in zip(header, row, strict=True) if n not in ("x", "yaw")
        ]
        assert "'=1+1" in texts
        assert not [text for text in header + texts if text.startswith(tuple("=+-@\t\r"))]


def test_a_bare_export_with_its_contexts(sqlite_client, other, tmp_path):
    client, file, contexts = sqlite_client, tmp_path / "bare.csv", tmp_path / "contexts.csv"
    fill(client)
    client.export("drawer", file, bare=True, contexts=NAMES[:5])
    client.export_contexts("drawer", contexts, contexts=NAMES[:5])
    assert client.import_file(file, "drawer").stored == 0

    other.put_task("drawer", TWO_STAGES)
    other.import_file(file, "drawer", contexts=contexts)
    assert stored(other) == [rollout for rollout in stored(client) if rollout[0] in NAMES[:5]]
    assert [other.context(name) for name in NAMES[:5]] == list(map(client.context, NAMES[:5]))


@pytest.mark.parametrize(
    "names", [("outcome", "context", "seed"), ("-x", "X", "x"), ("1", "2", "3")]
)
def test_any_names_of_dimensions_round_trip(sqlite_client, other, tmp_path, names):
    client, file = sqlite_client, tmp_path / "out.csv"
    space = [{"name": name, "low": 0, "high": 9} for name in names]
    client.put_task("drawer", TaskSpec(policy="p", space=space))
    client.put_context("a")
    start = dict(zip(names, (1.0, 2.0, 3.0), strict=True))
    client.add_rollouts(
        [RolloutRecord(task="drawer", context="a", configuration=start, outcome="success", seed=5)]
    )
    client.export("drawer", file)
    other.import_file(file, "drawer")
    assert everything(other) == everything(client)


def test_an_export_of_another_policy_is_refused(sqlite_client, tmp_path):
    client, file = sqlite_client, tmp_path / "out.csv"
    client.put_task("drawer", DRAWER)
    client.export("drawer", file)
    assert file.read_text() == "context,x,y,yaw,outcome,stages_completed\n"
    client.import_file(saved(tmp_path, LOG), "other", policy="other-policy")
    client.export("other", file)
    with pytest.raises(Refused, match="export of the policy 'other-policy'"):
        client.import_file(file, "drawer")
