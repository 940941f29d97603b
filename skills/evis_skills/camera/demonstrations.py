"""Labelled observations, as one `.npy` table that is read from disk as training needs it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from evis_skills.camera.network import CAMERAS, PIXELS, STATE_SIZE
from evis_skills.errors import BadDemonstrations
from evis_skills.files import replacing

ROW = np.dtype(
    [
        ("pictures", "u1", (CAMERAS, PIXELS, PIXELS, 3)),
        ("state", "<f4", STATE_SIZE),
        ("instruction", "<U128"),
        ("command", "<f4", 7),
        ("target", "<f4", 3),
    ]
)


def write(batches: Iterable[NDArray[Any]], path: Path) -> int:
    """Stores each batch as it comes, and returns the number of rows."""
    header = {"descr": npy.dtype_to_descr(ROW), "fortran_order": False, "shape": (0,)}
    rows = 0
    with replacing(path) as draft, draft.open("wb") as file:
        npy.write_array_header_1_0(file, header)
        for batch in batches:
            file.write(batch.tobytes())
            rows += len(batch)
        # numpy pads a header so that its first dimension can grow in place.
        file.seek(0)
        npy.write_array_header_1_0(file, header | {"shape": (rows,)})
    return rows


def read(path: Path) -> NDArray[Any]:
    try:
        rows: NDArray[Any] = npy.open_memmap(path, "r")
    except (OSError, ValueError) as error:
        raise BadDemonstrations(f"{path} is not a whole .npy file: {error}") from None
    if rows.dtype != ROW or rows.ndim != 1 or not len(rows):
        raise BadDemonstrations(f"{path} has no rows of the kind that `record` writes: {ROW.names}")
    if not all(np.isfinite(rows[name]).all() for name in ("state", "command", "target")):
        raise BadDemonstrations(f"{path} has numbers that are not finite")
    return rows
