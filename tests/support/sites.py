"""Occupancy maps for tests."""

import base64
import io
import math

import numpy as np
from PIL import Image

from evis import OccupancyMap, SiteSpec

FREE, UNKNOWN, OCCUPIED = 254, 205, 0
KEYS = {"resolution": 0.05, "origin": [0, 0, 0], "occupied_thresh": 0.65, "free_thresh": 0.196}
# A robot that faces this fixture looks up the image, so x runs along the map's and y against it.
FIXTURE = {"x": 2.0, "y": 3.0, "heading": math.pi / 2}


def room():
    """Four metres square, with a counter from y 3 on, and an island right of x 2.4 below it."""
    pixels = np.full((80, 80), FREE, np.uint8)
    pixels[:20] = OCCUPIED
    pixels[20:50, 48:] = OCCUPIED
    return pixels


def as_file(pixels, kind="PPM"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def as_map(pixels, kind="PPM", **keys):
    return OccupancyMap(image=base64.b64encode(as_file(pixels, kind)).decode(), **KEYS | keys)


def mapped(occupancy=None, **changes):
    base = {} if "footprint" in changes else {"robot_radius": 0.3}
    return SiteSpec(**{"map": occupancy or as_map(room()), "fixture": FIXTURE} | base | changes)
