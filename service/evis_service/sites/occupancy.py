"""An occupancy map as blocked and free cells, read as Nav2's map server reads it."""

import base64
import binascii
import io
import math
import zlib
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from evis import limits
from evis.models.sites import MapOutline, OccupancyMap
from evis_search.history import Floats, Mask
from evis_service import refusals


class Grid(NamedTuple):
    """``blocked`` has a row for each row of cells, from the bottom of the image."""

    outline: MapOutline
    blocked: Mask

    @classmethod
    def read(cls, source: OccupancyMap) -> Self:
        gray, is_clear = _pixels(source.image)
        blocked = _blocked_by_gray(source)[gray]
        if is_clear is not None and source.mode != "raw":
            blocked[is_clear] = source.unknown == "blocked"
        height, width = blocked.shape
        outline = MapOutline(
            resolution=source.resolution, origin=source.origin, width=width, height=height
        )
        return cls(outline, blocked[::-1])

    @classmethod
    def unpack(cls, outline: MapOutline, packed: bytes) -> Self:
        bits = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(outline.height, -1)
        return cls(outline, np.unpackbits(bits, axis=1, count=outline.width).view(bool))

    def pack(self) -> bytes:
        return zlib.compress(np.packbits(self.blocked, axis=1).tobytes(), 1)

    def to_cells(self, x: Any, y: Any) -> Floats:
        """Points of the map as columns and rows, along a new last axis."""
        left, bottom, yaw = self.outline.origin
        offsets = np.stack([x - left, y - bottom], axis=-1)
        return np.asarray(offsets @ _rotation(yaw) / self.outline.resolution)

    def from_cells(self, cells: Floats) -> tuple[Floats, Floats]:
        left, bottom, yaw = self.outline.origin
        offsets = cells @ _rotation(yaw).T * self.outline.resolution
        return left + offsets[..., 0], bottom + offsets[..., 1]

    @property
    def size(self) -> tuple[int, int]:
        return self.outline.width, self.outline.height

    def rectangles(self, around: Floats, margin: float, most_across: float = math.inf) -> Floats:
        """The blocked cells near some points, as rows of left, bottom, right and top, in cells.

        Past ``most_across`` cells they are pooled into larger ones, blocked where any part is.
        """
        low = np.clip(np.floor(around.min(axis=0) - margin) - 1, 0, self.size).astype(int)
        high = np.clip(np.ceil(around.max(axis=0) + margin) + 1, 0, self.size).astype(int)
        window = self.blocked[low[1] : high[1], low[0] : high[0]]
        if not window.size:
            return np.empty((0, 4))
        if (pooled := int(max(window.shape) // most_across) + 1) > 1:
            for axis, length in enumerate(window.shape):
                window = np.logical_or.reduceat(window, range(0, length, pooled), axis)
        return np.asarray(_rectangles(window) * float(pooled) + np.tile(low, 2))


def _rotation(angle: float) -> Floats:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _pixels(encoded: str) -> tuple[NDArray[np.uint8], Mask | None]:
    """Each pixel's gray, and which are transparent if any can be."""
    try:
        file = io.BytesIO(base64.b64decode(encoded))
        image = Image.open(file, formats=["PPM", "PNG", "BMP"])
        if image.width * image.height > limits.MAP_CELLS:
            raise Image.DecompressionBombError
        if image.mode.startswith("I"):
            return (np.asarray(image) // 257).astype(np.uint8), None
        if not image.has_transparency_data:
            return np.asarray(image.convert("L")), None
        gray, alpha = image.convert("LA").split()
        return np.asarray(gray), np.asarray(alpha) < 255
    except Image.DecompressionBombError:
        cause = f"has more than {limits.MAP_CELLS:,} cells: crop it"
    except (UnidentifiedImageError, binascii.Error):
        cause = "is not a PGM, PNG or BMP file in base64"
    except (OSError, ValueError, SyntaxError) as error:
        cause = f"is damaged or cut short ({error})"
    raise refusals.invalid(f"The map's image {cause}.")


def _blocked_by_gray(source: OccupancyMap) -> Mask:
    gray = np.arange(256)
    if source.mode == "raw":
        is_unknown, is_occupied = gray > 100, gray / 100 >= source.occupied_thresh
    else:
        # In Nav2's single precision, since that decides a gray which lies on a threshold.
        brightness = gray.astype(np.float32) / np.float32(255)
        chance = brightness if source.negate else 1 - brightness
        is_free = chance <= source.free_thresh
        is_occupied = (chance >= source.occupied_thresh) & ~is_free
        is_unknown = ~is_free & ~is_occupied & (source.mode == "trinary")
    return np.where(is_unknown, source.unknown == "blocked", is_occupied)


def _rectangles(cells: Mask) -> NDArray[np.int64]:
    """Each row's runs of blocked cells, joined with the same runs in the rows above."""
    edges = np.diff(cells, axis=1, prepend=False, append=False)
    if np.count_nonzero(edges) > 2 * limits.MAP_OBSTACLES:
        raise refusals.invalid(
            f"Within the task's range, the map's rows have more than {limits.MAP_OBSTACLES:,} "
            "runs of blocked cells. Clean it of specks, or give it larger cells."
        )
    rows, columns = np.nonzero(edges)
    order = np.lexsort((rows[::2], columns[1::2], columns[::2]))
    left, right, row = columns[::2][order], columns[1::2][order], rows[::2][order]
    is_first = np.ones(len(row), bool)
    is_first[1:] = (np.diff(left) != 0) | (np.diff(right) != 0) | (np.diff(row) != 1)
    top = row[np.roll(is_first, -1)] + 1
    return np.column_stack([left[is_first], row[is_first], right[is_first], top])
