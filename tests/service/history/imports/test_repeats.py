"""Which rows of a file are new: every real rollout counts, and none counts twice."""

import random
from datetime import datetime, timedelta

import pytest

from evis import Refused
from evis_service.history.imports.overlap import keys_of
from support.history import DRAWER, HEADER, LOG, converted, saved, stored

pytestmark = pytest.mark.usefixtures("_in_process")

ROWS = [f"a,0.{index % 3},0.5,0,{index % 2}\n" for index in range(30)]
SWEEP = [f"a,{index / 20},0.5,0,{int(index > 4)}\n" for index in range(12)]
START = datetime(2026, 3, 1, 10)
MARKS = {
    "time": lambda n: (START + timedelta(seconds=61.5 * n)).isoformat(),
    "Logged": lambda n: f"{START + timedelta(minutes=n):%d/%m/%Y %H:%M}",
    "stamp": lambda n: 1772359200.25 + n,
    "run_id": str,
    "id": lambda n: f"run-{n:x}",
    "seed": str,
}
ASKED = "--overlap repeat.*--overlap new"


@pytest.fixture
def add(sqlite_client, tmp_path):
    sqlite_client.put_task("drawer", DRAWER)

    def add(content, name="log.csv", **options):
        text = content if isinstance(content, str) else HEADER + "".join(content)
        return sqlite_client.import_file(saved(tmp_path, text, name), "drawer", **options).stored

    return add


def marked(column, numbers, rows=SWEEP, mark=None):
    """Runs that sweep the same poses again and again."""
    mark = mark or MARKS[column]
    return f"{column},{HEADER}" + "".join(f"{mark(n)},{rows[n % len(rows)]}" for n in numbers)


@pytest.mark.parametrize("column", MARKS)
def test_runs_with_an_identity_are_stored_once_however_files_overlap(add, column):
    assert add(marked(column, range(12)), "monday.csv") == 12
    assert add(marked(column, range(12, 24)), "tuesday.csv") == 12
    assert add(marked(column, range(24)), "both.csv") == 0
    draw, seen = random.Random(0), set(range(24))
    for _ in range(8):
        numbers = draw.sample(range(60), draw.randint(1, 20))
        name = draw.choice(["monday.csv", "other.csv"])
        assert add(marked(column, numbers), name) == len(set(numbers) - seen)
        seen |= set(numbers)


def test_a_spreadsheets_rounding_of_times_and_poses_makes_no_new_run(add):
    poses = [random.Random(n).random() / 2 for n in range(12)]
    assert add(marked("time", range(12), [f"a,{x},0.5,0,1\n" for x in poses])) == 12
    rounded = [f"a,{x:.4f},0.5,0,1\n" for x in poses]
    to_the_minute = marked("time", range(3, 14), rounded, lambda n: MARKS["time"](n)[:16])
    assert add(to_the_minute, "copy.csv") == 2


def test_robots_that_log_the_same_times_and_seeds_ran_different_runs(add):
    for column in ("time", "seed"):
        assert add(marked(column, range(12)), f"{column}-1.csv", overlap="new") == 12
        assert add(marked(column, range(12), SWEEP[::-1]), f"{column}-2.csv", overlap="new") == 12


def test_a_date_and_a_time_of_day_are_one_mark(add):
    for day, expected in ((1, 12), (2, 12), (1, 0)):
        content = marked("date,time", range(12), mark=lambda n, d=day: f"2026-03-0{d},10:{n:02}:00")
        assert add(content, f"{day}-{expected}.csv") == expected


def test_seeds_that_were_run_again_are_never_stored_in_part(add):
    add(marked("seed", range(12)), "monday.csv")
    again = marked("seed", range(12), [SWEEP[0].replace(",0\n", ",1\n"), *SWEEP[1:]])
    with pytest.raises(Refused, match=f"1 of its 12 .*another outcome.*{ASKED}"):
        add(again, "tuesday.csv")
    assert add(again, "tuesday.csv", overlap="repeat") == 0
    assert add(again, "tuesday.csv", overlap="new") == 12
    assert add(again, "copy.csv") == 0


@pytest.mark.parametrize(
    ("first", "second", "rest"),
    [
        (SWEEP, SWEEP, 0),
        (ROWS, sorted(ROWS), 0),
        (ROWS, ROWS[8:13], 0),
        (SWEEP[:5], SWEEP, 7),
        (SWEEP[:8], SWEEP[:3:-1], 4),
        (SWEEP + ROWS[:4], ROWS[:4] + ROWS[4:] * 2, 52),
        (marked("time", range(12)), SWEEP, 0),
        (marked("time", range(12)), marked("Logged", range(12)), 0),
        (marked("episode", range(12), mark=str), marked("episode", range(12), mark=str), 0),
        (
            marked("seed", range(12), mark=lambda _: 7),
            marked("seed", range(12), mark=lambda _: 7),
            0,
        ),
    ],
    ids=lambda given: f"{len(given)} long" if isinstance(given, list) else str(given)[:7],
)
def test_what_may_be_a_repeat_is_asked_about(add, first, second, rest):
    add(first, "monday.csv")
    with pytest.raises(Refused, match=rf"import 1 \(monday.csv\).*{ASKED}"):
        add(second, "tuesday.csv")
    assert add(second, "tuesday.csv", overlap="repeat", dry_run=True) == rest
    rows = len(second) if isinstance(second, list) else 12
    assert add(second, "tuesday.csv", overlap="new") == rows
    assert add(second, "tuesday.csv") == 0


def test_a_sweep_that_ended_otherwise_is_new(add):
    add(SWEEP, "monday.csv")
    assert add([f"a,{index / 20},0.5,0,{int(index > 7)}\n" for index in range(12)]) == 12


def test_a_file_again_adds_nothing_unless_told_to(add):
    assert add(ROWS) == 30
    assert add((HEADER + "".join(ROWS)).replace(",", ";").replace("0.5", "0,50")) == 0
    assert add(ROWS, again=True) == 30
    with pytest.raises(Refused, match=ASKED):
        add(ROWS, "tuesday/log.csv")


def test_a_log_that_was_begun_anew_is_not_taken_for_the_old_one(add):
    add(SWEEP[:9])
    add(SWEEP)
    assert add([row.replace(",0\n", ",1\n") for row in SWEEP]) == 12
    with pytest.raises(Refused, match=ASKED):
        add(SWEEP[:2])


def test_a_run_that_has_since_ended_is_added(add):
    assert add([ROWS[0], "a,0,0.5,0,running\n", ROWS[0]]) == 2
    assert add([ROWS[0]] * 4) == 2


def test_parts_of_a_file_add_up_to_the_file(add):
    assert add(LOG, where={"context": "b"}) == 1
    assert add(LOG, where={"context": "a"}) == 2
    assert add(LOG) == 0


def test_a_corrected_file_is_not_added_on_top_of_the_old_one(add):
    add(ROWS)
    for edited in ([*ROWS[:9], "a,0.6,0.5,0,1\n", *ROWS[10:]], ROWS[:9] + ROWS[10:]):
        with pytest.raises(Refused, match="evis imports undo 1"):
            add(edited)
    with pytest.raises(Refused, match="read with other options"):
        add(ROWS, unit={"y": "cm"})
    assert add(ROWS, context="elsewhere") == 30


def test_counts_that_grew_in_place_are_not_added_to_the_old_ones(add):
    def counts(runs, poses=6):
        rows = (f"a,0.{index},0.5,0,{runs},{runs}\n" for index in range(poses))
        return "context,x,y,yaw,successes,failures\n" + "".join(rows)

    assert add(counts(2, poses=5)) == 20
    assert add(counts(2)) == 4
    with pytest.raises(Refused, match=ASKED):
        add(counts(3))
    assert add(counts(3), overlap="repeat") == 12


def test_namesakes_in_other_folders_do_not_become_one_context(add, sqlite_client):
    add(SWEEP, "oak/results.csv", context="{file}")
    with pytest.raises(Refused, match="same context as import 1"):
        add(ROWS, "elm/results.csv", context="{file}", overlap="new")
    assert add(SWEEP, "elm/results.csv", context="{folder}") == 12
    assert {context for context, *_ in stored(sqlite_client)} == {"results", "elm"}


def test_a_growing_log_with_undoing_always_ends_stored_exactly_once(add, sqlite_client):
    draw = random.Random(0)
    for length in sorted(draw.choices(range(1, 31), k=25)):
        made = list(sqlite_client.imports())
        if made and draw.random() < 0.35:
            sqlite_client.undo_import(draw.choice(made).id)
        else:
            add(ROWS[:length])
    add(ROWS)
    cells = [row.strip().split(",") for row in ROWS]
    expected = [("a", [float(c[1]), 0.5, 0], ["failure", "success"][int(c[4])]) for c in cells]
    assert sorted(stored(sqlite_client)) == sorted(expected)


def test_the_stored_keys_keep_their_formula(tmp_path):
    keys = keys_of(converted(tmp_path, marked("time", [1]))[0])
    assert keys.rows(named=True) == [
        {"context": "a", "outcome": "failure", "position": 0}
        | {"mark.time": 1772359261500000, "start": 0.3949464978187649}
    ]
