"""Which rows of a file are new: every real rollout counts, and none counts twice."""

import random

import numpy as np
import pytest

from evis import Refused
from evis_service.history.imports import duplicates
from support.history import DRAWER, HEADER, LOG, converted, saved, stored

pytestmark = pytest.mark.usefixtures("_in_process")

ROWS = [f"a,0.{index % 3},0.5,0,{index % 2}\n" for index in range(30)]


@pytest.fixture
def add(sqlite_client, tmp_path):
    sqlite_client.put_task("drawer", DRAWER)

    def add(content, name="log.csv", **options):
        text = content if isinstance(content, str) else HEADER + "".join(content)
        return sqlite_client.import_file(saved(tmp_path, text, name), "drawer", **options).stored

    return add


def with_column(name, value):
    header, *rows = LOG.split()
    return f"{header},{name}\n" + "".join(f"{row},{value}\n" for row in rows)


def test_a_file_saved_again_renamed_or_sorted_adds_nothing(add):
    assert add(ROWS) == 30
    assert add((HEADER + "".join(ROWS)).replace(",", ";").replace("0.5", "0,50"), "copy.csv") == 0
    assert add(sorted(ROWS)) == 0
    assert add(ROWS[:7]) == 0
    assert add(ROWS, again=True) == 30


def test_another_days_file_counts_though_each_of_its_rows_was_seen(add):
    assert add(ROWS[:6], "monday.csv") == 6
    assert add(ROWS[1:], "tuesday.csv") == 29


def test_other_columns_tell_equal_runs_apart_but_a_respelt_date_does_not(add):
    assert add(with_column("when", "2026-03-01 10:00")) == 3
    assert add(with_column("when", "3/1/2026 10:00")) == 0
    assert add(with_column("when", "2026-03-02 10:00")) == 3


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
        with pytest.raises(Refused, match=r"rows changed.*evis imports undo 1"):
            add(edited)
    with pytest.raises(Refused, match="read with other options"):
        add(ROWS, unit={"x": "cm"})
    assert add(ROWS, context="elsewhere") == 30


def test_counts_that_grew_in_place_are_not_added_to_the_old_ones(add):
    def counts(runs, poses=6):
        rows = (f"a,0.{index},0.5,0,{runs},{runs}\n" for index in range(poses))
        return "context,x,y,yaw,successes,failures\n" + "".join(rows)

    assert add(counts(2, poses=5)) == 20
    assert add(counts(2)) == 4
    with pytest.raises(Refused, match="rows changed"):
        add(counts(3))


def test_a_growing_log_with_undoing_always_ends_stored_exactly_once(add, sqlite_client):
    draw = random.Random(0)
    for _ in range(25):
        made = list(sqlite_client.imports())
        if made and draw.random() < 0.35:
            sqlite_client.undo_import(draw.choice(made).id)
        else:
            add(ROWS[: draw.randint(1, len(ROWS))])
    add(ROWS)
    cells = [row.strip().split(",") for row in ROWS]
    expected = [("a", [float(c[1]), 0.5, 0], ["failure", "success"][int(c[4])]) for c in cells]
    assert sorted(stored(sqlite_client)) == sorted(expected)


def test_the_stored_fingerprints_keep_their_formula(tmp_path):
    table, _ = converted(tmp_path, LOG)
    assert duplicates.places_of(table, np.array([True, False, True])).tolist() == [
        2073714187,
        2073714186,
        80307455,
    ]
