"""Occupancy maps, as ROS saves them."""

import base64
import math

import numpy as np
import pytest
import shapely

from evis import EvisError, Refused, SiteSpec, read_map
from support.answers import HERE, PATH
from support.kitchens import SPACE, call, define
from support.sites import FIXTURE, KEYS, OCCUPIED, UNKNOWN, as_file, as_map, mapped, room

ROW = [{"x": x / 100, "y": 0.6} for x in range(-70, 71, 5)]
# The island begins 0.4 m to the right, and the base reaches 0.3 m and a padding of 0.01 m.
CLEAR = [each for each in ROW if each["x"] < 0.09]


def free(client, site):
    client.put_site(*HERE, site)
    started = client.start_search(*HERE)
    return call(client, "GET", f"/v1/searches/{started.id}/expectation").json()["candidates"]


def with_island(gray):
    pixels = room()
    pixels[20:50, 48:] = gray
    return pixels


def see_through():
    return np.dstack([np.full((80, 80, 3), 254, np.uint8), np.where(room(), 255, 0).astype("u1")])


def raw(gray):
    return np.where(with_island(1) == 1, gray, 0).astype("u1")


ALIKE = {
    "pgm": lambda: as_map(room()),
    "png": lambda: as_map(room(), "PNG"),
    "bmp": lambda: as_map(room(), "BMP"),
    "colour": lambda: as_map(np.dstack([room()] * 3), "PNG"),
    "one bit": lambda: as_map(room() > 0, "PNG"),
    "16 bits": lambda: as_map(with_island(40).astype(np.uint16) * 257, "PNG"),
    "negated": lambda: as_map(255 - room(), negate=1),
    "unknown": lambda: as_map(with_island(UNKNOWN)),
    "transparent": lambda: as_map(see_through(), "PNG", mode="Scale"),
    "on the threshold": lambda: as_map(with_island(0), occupied_thresh=1, unknown="free"),
    "raw": lambda: as_map(raw(100), mode="raw"),
    "raw unknown": lambda: as_map(raw(255), mode="raw"),
    "turned": lambda: as_map(np.rot90(room(), -1), origin=[4, 0, math.pi / 2]),
    "finer": lambda: as_map(np.kron(room(), np.ones((50, 50), "u1")), resolution=0.001),
}
OPEN = {
    "unknown as free": lambda: as_map(with_island(UNKNOWN), unknown="free"),
    "under free_thresh": lambda: as_map(with_island(UNKNOWN), free_thresh=0.25),
    "a cost": lambda: as_map(with_island(128), mode="scale"),
    "a raw cost": lambda: as_map(raw(30), mode="raw"),
}


def test_one_room_blocks_the_same_starts_however_it_is_saved(client):
    define(client, candidates=ROW)
    for name, make in (ALIKE | OPEN).items():
        assert free(client, mapped(make())) == (CLEAR if name in ALIKE else ROW), name


def test_the_edge_of_the_map_is_a_wall(sqlite_client):
    define(sqlite_client, candidates=ROW)
    assert free(sqlite_client, mapped(as_map(room()[:, :48]))) == CLEAR


@pytest.mark.parametrize("seed", range(4))
def test_a_footprint_is_blocked_exactly_where_it_meets_a_cell(sqlite_client, seed):
    rng = np.random.default_rng(seed)
    space = [*SPACE, {"name": "yaw", "low": -180, "high": 180, "unit": "deg"}]
    starts = [{a["name"]: rng.uniform(a["low"], a["high"]) for a in space} for _ in range(200)]
    define(sqlite_client, space=space, candidates=starts)
    pixels = np.where(rng.random((80, 80)) < 0.01, OCCUPIED, 254).astype("u1")
    heading, corners = rng.uniform(-3, 3), [[0.4, 0], [-0.1, 0.2], [0, 0], [-0.1, -0.15]]
    cells = [
        shapely.box(column / 20, (79 - row) / 20, (column + 1) / 20, (80 - row) / 20)
        for row, column in np.argwhere(pixels == OCCUPIED)
    ]

    def is_clear(start):
        facing = np.exp(1j * heading)
        centre = 2 + 2j - facing * (start["y"] + 1j * start["x"])
        turn = facing * np.exp(1j * math.radians(start["yaw"]))
        base = [centre + turn * complex(*corner) for corner in corners]
        return (
            shapely.distance(shapely.Polygon([(p.real, p.imag) for p in base]), cells).min() > 0.01
        )

    site = mapped(as_map(pixels), fixture={"x": 2, "y": 2, "heading": heading}, footprint=corners)
    expected = [*filter(is_clear, starts)]
    assert 10 < len(expected) < 190
    assert free(sqlite_client, site) == expected


def test_the_plan_has_the_obstacles_in_the_tasks_coordinates(sqlite_client):
    define(sqlite_client)
    assert call(sqlite_client, "GET", f"{PATH}/site/plan").json()["obstacles"] == []
    sqlite_client.put_site(*HERE, mapped())
    outlines = call(sqlite_client, "GET", f"{PATH}/site/plan").json()["obstacles"]
    bounds = sorted(shapely.bounds(shapely.polygons(outlines)).tolist())
    assert np.allclose(bounds, [[-2, -1, 2, 0], [0.4, 0, 2, 1.5]])


def image(content):
    return {"map": KEYS | {"image": base64.b64encode(content).decode()}}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (image(b"hello"), "not a PGM, PNG or BMP"),
        (image(as_file(room(), "JPEG")), "not a PGM, PNG or BMP"),
        (image(as_file(room())[:3000]), "cut short"),
        (image(as_file(room(), "PNG")[:80]), "cut short"),
        (image(b"P5 9000 9000 255 "), "crop it"),
        (image(b"P5 90000 90000 255 "), "crop it"),
        ({"map": KEYS | {"image": "map.pgm"}}, "base64"),
        ({"map": KEYS | {"image": "", "resolution": 0}}, "resolution"),
        ({"map": KEYS | {"image": "", "origin": [0, 0]}}, "origin"),
        ({"map": KEYS | {"image": "", "mode": "binary"}}, "trinary"),
        ({"map": KEYS | {"image": "", "free_thresh": 0.9}}, "above occupied_thresh"),
        ({"fixture": FIXTURE | {"x": 4.5}}, "outside the map, whose corners lie between x 0 and 4"),
        ({"fixture": None}, "needs the fixture's pose"),
        ({"robot_radius": None}, "footprint or robot_radius"),
        ({"footprint": [[0, 0], [1, 0], [0, 1]]}, "not both"),
        ({"robot_radius": None, "footprint": [[0, 0], [1, 1], [1, 0], [0, 1]]}, "in order"),
    ],
)
def test_a_bad_map_names_the_cause(sqlite_client, changes, words):
    define(sqlite_client)
    reply = call(sqlite_client, "PUT", f"{PATH}/site", mapped().model_dump() | changes)
    assert (reply.status, words in reply.json()["detail"]) == (422, True), reply.data


def test_a_map_of_specks_is_refused(sqlite_client):
    define(sqlite_client)
    specks = np.tile(np.array([0, 254], "u1"), (2000, 1000))
    with pytest.raises(Refused, match="specks"):
        sqlite_client.put_site(*HERE, mapped(as_map(specks, resolution=0.002)))


YAML = """image: maps/room.pgm
mode: trinary
resolution: 5e-2
origin: [0.000000, 0, -0]
negate: false
occupied_thresh: 0.65
free_thresh: 0.196  # as map_saver writes it
frame_id: map
"""


def test_a_map_is_read_from_its_yaml_file(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "room.pgm").write_bytes(as_file(room()))
    file = tmp_path / "room.yaml"
    for text in (YAML, "\ufeff" + YAML.replace("\n", "\r\n")):
        file.write_text(text, newline="")
        assert read_map(file) == as_map(room())
    for text, words in (
        (YAML.replace("room.pgm", "gone.pgm"), "gone.pgm"),
        (YAML.replace("resolution", "scale"), "resolution: Field required"),
        (YAML.replace("image", "picture"), "names no image"),
        ("- 1", "expected the keys image"),
    ):
        file.write_text(text)
        with pytest.raises(EvisError, match=words):
            read_map(file)
    with pytest.raises(EvisError, match="not UTF-8 text with the keys image"):
        SiteSpec(map=read_map(tmp_path / "maps" / "room.pgm"))
