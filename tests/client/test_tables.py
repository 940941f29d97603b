"""A file as people save it reads as the clean one does, or is refused with its cause."""

import gzip
import io
import json
import subprocess
import sys

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from evis import limits
from evis.tables import formulas
from evis.tables.files import read_table
from evis.tables.table import TableError
from support.history import HEADER, LOG, ROLLOUTS, converted, rollouts_in, saved

RECORDS = [
    {"context": context, "x": x, "y": y, "yaw": yaw, "success": outcome == "success"}
    for context, (x, y, yaw), outcome in ROLLOUTS
]


def parquet(table):
    buffer = io.BytesIO()
    table.write_parquet(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return buffer.getvalue()


CELLS = [["Drawer trials"], [], list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]
COLUMNS = {name: [record[name] for record in RECORDS] for name in RECORDS[0]}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


SAME = {
    "clean": LOG,
    "tabs": LOG.replace(",", "\t"),
    "decimal commas": LOG.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": LOG.replace(",", "\t").replace(".", ","),
    "windows": "\ufeff" + LOG.replace("\n", "\r\n"),
    "old mac": LOG.replace("\n", "\r"),
    "capitals and spaces": LOG.replace(HEADER, HEADER.upper()).replace(",", " , "),
    "quotes after spaces": LOG.replace("\na,", '\n"a",').replace(",0.5,", ', "0.5",'),
    "title": "Drawer trials,,,,\n,,,,\n" + LOG,
    "title with commas": "Trials, week 3, lab B\n" + LOG.replace(",", ";"),
    "group names": "Where,Start,,,Result\n" + LOG,
    "separator line": "sep=;\n" + LOG.replace(",", ";"),
    "empty rows": LOG.replace("\nb", "\n\n  \n,,,,\nb") + "\n\n",
    "trailing separators": HEADER + LOG.removeprefix(HEADER).replace("\n", ",\n"),
    "pandas index": "," + HEADER + "".join(f"{i},{r}\n" for i, r in enumerate(LOG.split()[1:])),
    "joined files": LOG.replace("\nb", "\n" + HEADER + "b"),
    "numpy header": "# " + LOG,
    "typeset minus": LOG.replace("-", "\u2212"),
    "starts as zlib does": "x^2," + HEADER + "".join(f"0,{row}\n" for row in LOG.split()[1:]),
    "json lines": lines(RECORDS),
    "json array": json.dumps(RECORDS, indent=1),
    "json with mixed types": lines(
        [
            RECORDS[0] | {"reward": float("nan")},
            RECORDS[1] | {"success": 1.0, "x": "0.1"},
            RECORDS[2],
        ]
    ),
    "json as the api takes it": lines(
        {"context": c, "configuration": dict(zip(("x", "y", "yaw"), p, strict=True)), "outcome": o}
        for c, p, o in ROLLOUTS
    ),
    "json under any key": json.dumps({"status": "failed", "successes": 2, "episodes": RECORDS}),
    "json under nested keys": json.dumps({"cameras": [{"x": 1}], "eval": {"log": RECORDS}}),
    "json with steps": json.dumps({"runs": [r | {"steps": [{"t": 0}]} for r in RECORDS]}),
    "json by name": json.dumps({"runs": {f"run-{i}": r for i, r in enumerate(RECORDS)}}),
    "json by column": json.dumps(COLUMNS),
    "json by scene": json.dumps(
        [
            {"context": name, "runs": [{k: r[k] for k in list(r)[1:]} for r in runs]}
            for name, runs in (("a", RECORDS[:2]), ("b", RECORDS[2:]))
        ]
    ),
    "gzip": gzip.compress(("Title\n" + LOG).encode()),
    "gzip of json lines": gzip.compress(lines(RECORDS).encode()),
    "workbook": workbook(empty=[], trials=CELLS),
    "parquet": parquet(pl.DataFrame(RECORDS)),
    "parquet of float32": parquet(pl.DataFrame(RECORDS).cast({pl.Float64: pl.Float32})),
}


@pytest.mark.parametrize("form", SAME)
def test_reads_as_the_clean_file_does(tmp_path, form):
    table, _ = converted(tmp_path, SAME[form])
    assert rollouts_in(table) == ROLLOUTS


REFUSED = [
    ("", "is empty"),
    (HEADER, "no rows"),
    (LOG.replace("\na,", '\n5" a,'), "row 2 has a quotation mark inside a value"),
    ("".join(sorted(LOG.splitlines(keepends=True))), "row 1 holds data, but the header is below"),
    (LOG.encode("utf-16"), "not UTF-8"),
    (LOG.replace("b", "é").encode("cp1252"), "not UTF-8"),
    (gzip.compress(LOG.encode())[:-9], "cannot be read: Compressed file ended"),
    (b"PK\x03\x04" + b"\0" * 40, "not a readable workbook"),
    (workbook(may=CELLS, june=CELLS), "'may', 'june'.*--part"),
    (workbook(may=[*CELLS, ["c", "far", 0, 0, 1]]), "row 9, column 'x': 'far'"),
    (json.dumps({"train": RECORDS, "test": RECORDS}), "'train', 'test'.*--part"),
    (b"PAR1\x15" + b"\0" * 40, "not a readable Parquet"),
    (LOG.replace("yaw", "x"), "two columns are named 'x'"),
    ("Title\n\n" + LOG.replace("0.6", "n/a"), "row 6, column 'y': 'n/a' is not a number"),
    (LOG.replace("0.6", "nan"), "row 4, column 'y': 'nan' is not a number"),
    (LOG.replace("0.6", "1e13"), "row 4, column 'y': '1e13' is beyond"),
    (LOG.replace("0.6", "0,6"), "row 4 has 6 values"),
    (LOG.replace("0.6,0.5", "0,6,0,5"), "row 4 has 7 values"),
    (LOG.replace("0.6,", ""), "row 4 has 4 values"),
    (LOG.replace("b,", '"b,'), "row 4 has 1 values"),
    ("context;x;y;yaw;success\na;1,234;1;0;1\n", "row 2, column 'x'.*thousands"),
    (lines(RECORDS) + '{"context": "c", "x"', "row 4 is not valid JSON"),
    (lines(RECORDS) + "[1]\n", "row 4: expected a JSON object"),
    ('{"a":' * 30 + "1" + "}" * 30, "nested deeper"),
    ("[" * 100_000, "not valid JSON"),
    (
        "context,x,y,yaw,successes,failures\na,0,1,0,1,3\na,0,2,0,2,2\nTotal,0,3,0,3,5\n",
        "row 4 .*sums up",
    ),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_refusal_names_the_cause(tmp_path, content, cause):
    with pytest.raises(TableError, match=cause):
        converted(tmp_path, content)


def test_a_parquet_file_of_too_many_rows_is_refused_by_its_footer(tmp_path):
    many = parquet(pl.select(x=pl.repeat(True, 2_000_001)))
    with pytest.raises(TableError, match="more than 2,000,000 rows"):
        read_table(saved(tmp_path, many))


@pytest.mark.parametrize(
    "content",
    [workbook(may=CELLS[:4], june=CELLS), json.dumps({"may": RECORDS[:1], "june": RECORDS})],
    ids=["sheet", "key"],
)
def test_a_part_is_chosen_by_name(tmp_path, content):
    assert rollouts_in(converted(tmp_path, content, part="june")[0]) == ROLLOUTS


def test_gzip_is_unpacked_no_further_than_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", 1000)
    with pytest.raises(TableError, match="more than 1,000 bytes"):
        read_table(saved(tmp_path, gzip.compress(LOG.encode() * 100)))


def test_long_seeds_and_short_arrays_survive_json(tmp_path):
    records = [{"seed": 2**63 - 1, "pose": [1.5, 2]}, {"seed": 3.0, "pose": [0, 1]}]
    table = read_table(saved(tmp_path, lines(records)))
    assert table.integers("seed").to_list() == [2**63 - 1, 3]
    assert table.numbers("pose.0").to_list() == [1.5, 0]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@' ;\t\r\n\"a1", max_size=6), min_size=1, max_size=30))
def test_escaped_text_starts_no_formula_and_comes_back(texts):
    safe = pl.DataFrame({"t": texts}).select(formulas.escape(pl.col("t")))
    cells = [cell for text in safe["t"] for cell in text.split(";")]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
    assert safe.select(formulas.unescape(pl.col("t")))["t"].to_list() == texts


def test_the_client_loads_no_table_library():
    check = "import sys; from evis import Client; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
