"""Faults of RoboCasa's reset, mended in memory while it runs. Its files are never changed."""

import os
import xml.etree.ElementTree as ET
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from unittest.mock import patch

from robocasa.models.fixtures import counter
from robocasa.models.objects import objects

from evis_workers.robocasa.simulator import cpu_limit

# Of CPU time. A choice that can be made takes well under a second.
CHOICE_SECONDS = 10.0


@contextmanager
def repaired(env: Any) -> Iterator[None]:
    """Inside, a reset depends on its seed alone, writes nothing among the assets, and ends."""
    with _in_a_fixed_order(), _with_scratch_files_elsewhere(), ExitStack() as stack:
        for method, wanted in (
            ("_setup_kitchen_references", "the fixtures that the task needs"),
            ("sample_object", "an object that fits"),
        ):
            stack.enter_context(patch.object(env, method, _giving_up(getattr(env, method), wanted)))
        yield


@contextmanager
def _in_a_fixed_order() -> Iterator[None]:
    """A counter's regions pass through a set, ordered by address, and a lid is the first listed."""
    listdir = os.listdir
    with (
        patch.object(counter, "set", dict.fromkeys, create=True),
        patch.object(os, "listdir", lambda *folder: sorted(listdir(*folder))),
    ):
        yield


@contextmanager
def _with_scratch_files_elsewhere() -> Iterator[None]:
    """Each object's model is copied to a file beside it, which is then parsed.

    The copy keeps that path in name, since its meshes are found relative to it.
    """
    parse, moved = ET.parse, dict[str, Path]()
    with TemporaryDirectory(prefix="evis-objects-") as scratch:

        def open_elsewhere(path: str, mode: str) -> IO[Any]:
            return moved.setdefault(path, Path(scratch, f"{len(moved)}.xml")).open(mode)

        def parse_moved(source: Any, *arguments: Any, **options: Any) -> Any:
            return parse(moved.get(source, source), *arguments, **options)

        with (
            patch.object(objects, "open", open_elsewhere, create=True),
            patch.object(ET, "parse", parse_moved),
        ):
            yield


def _giving_up(choose: Callable[..., Any], wanted: str) -> Callable[..., Any]:
    """Tasks loop until they find what they want, even in a kitchen that does not have it."""
    return cpu_limit(CHOICE_SECONDS, f"it would look for {wanted} without end")(choose)
