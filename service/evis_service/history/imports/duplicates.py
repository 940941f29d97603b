"""Find the rollouts of a file that the task has already.

Equal rows prove nothing: a pose that succeeded on Monday and on Tuesday is two rollouts. So files
are compared as wholes. Rows are known if the file agrees, place for place, with an earlier one
(the same log, grown or cut short) or holds the same rollouts in another order. A full export
needs no such evidence, since each of its rows says when it was stored.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import Connection

from evis.models.imports import ImportOptions
from evis_service import refusals
from evis_service.history import tables
from evis_service.history.imports import fingerprints
from evis_service.history.imports.conversion import Findings
from evis_service.history.imports.fingerprints import Prints
from evis_storage import imports
from evis_storage.imports import Fingerprinted

Mask = NDArray[np.bool_]
# A file, with a word for each place in it: 0 if the row was skipped, or else a fingerprint whose
# lowest bit says whether this import stored the rollout.
Places = NDArray[np.uint32]

_WORD = np.dtype("<u4")
_STORED = np.uint32(1)
_LIKE_AN_EDIT, _FEWEST_FOR_AN_EDIT = 0.9, 10


def places_of(table: pl.DataFrame, is_stored: Mask) -> Places:
    prints = table["print"].to_numpy()
    if "seed" in table.columns:
        prints = fingerprints.mixed(prints, table["seed"])
    positions = table["position"].to_numpy()
    places = np.zeros(positions.max(initial=0) + 1, _WORD)
    places[positions] = prints.astype(np.uint32) & ~_STORED | np.uint32(2) | is_stored
    return places


def marks(table: pl.DataFrame, findings: Findings, options: ImportOptions) -> dict[str, object]:
    """What is kept, beside the fingerprints, to compare later files with."""
    contexts = table["context"].unique(maintain_order=True).head(1).to_list()
    return {"format": 1, **findings.marks, "where": sorted(options.where), "contexts": contexts}


def known(
    connection: Connection,
    task_id: int,
    table: pl.DataFrame,
    findings: Findings,
    options: ImportOptions,
) -> Mask:
    """For each rollout of the table, whether the task has it."""
    if findings.is_export:
        prints = fingerprints.mixed(table["print"].to_numpy(), table["created_at"])
        return _among(prints, _stored_prints(connection, task_id, findings))
    found = np.zeros(table.height, np.bool_)
    ours = places_of(table, found)
    positions = table["position"].to_numpy()
    reordered, doubt = [], None
    for earlier in imports.with_fingerprints(connection, task_id):
        theirs = np.frombuffer(earlier.fingerprints, _WORD)
        same, compared = _agreement(ours, theirs)
        told_apart = fingerprints.marks_differ(findings.marks["first"], earlier.marks["first"])
        if same == compared > 0:
            if not told_apart:
                inside = positions < len(theirs)
                found[inside] |= (theirs[positions[inside]] & _STORED).astype(np.bool_)
        elif np.array_equal(_sorted(ours), _sorted(theirs)):
            if not fingerprints.marks_differ(findings.marks["least"], earlier.marks["least"]):
                reordered.append(theirs)
        elif not told_apart:
            doubt = doubt or _doubt(earlier, ours, table, findings, options)
    for theirs in reordered:
        owned = theirs[theirs & _STORED > 0] & ~_STORED
        found |= _among(ours[positions].astype(np.uint64), owned.astype(np.uint64))
    if findings.is_bare_export:
        found[: _common_start(connection, task_id, table, findings)] = True
    if doubt and not found.any():
        raise refusals.conflict(doubt)
    return found


def _agreement(ours: Places, theirs: Places) -> tuple[int, int]:
    """At how many places the two hold the same rollout, and at how many both hold one."""
    length = min(len(ours), len(theirs))
    a, b = ours[:length], theirs[:length] & ~_STORED
    both = (a > 0) & (b > 0)
    return int((a == b)[both].sum()), int(both.sum())


def _sorted(places: Places) -> Places:
    return np.sort(places[places > 0] & ~_STORED)


def _doubt(
    earlier: Fingerprinted,
    ours: Places,
    table: pl.DataFrame,
    findings: Findings,
    options: ImportOptions,
) -> str | None:
    """Why the file may be a correction of the earlier import, and not more history."""
    if earlier.digest == findings.digest:
        asked = marks(table, findings, options)
        if any(asked[key] != earlier.marks[key] for key in ("where", "contexts")):
            return None
        likeness = "is the file of import {}, read with other options"
    elif earlier.name == options.name and _is_edited(
        ours, np.frombuffer(earlier.fingerprints, _WORD)
    ):
        likeness = "looks like the file of import {} with rows changed or moved"
    else:
        return None
    return (
        f"{options.name} {likeness.format(earlier.id)}. To replace that import, first run "
        f"`evis imports undo {earlier.id}`. If these are other rollouts, add --again."
    )


def _is_edited(ours: Places, theirs: Places) -> bool:
    """Whether nearly all rows are in their old places, or all the old ones are there somewhere."""
    if np.count_nonzero(theirs) < _FEWEST_FOR_AN_EDIT:
        return False
    same = _agreement(ours, theirs)[0]
    if len(ours) != len(theirs):
        # From the end too, since a row that is added or deleted shifts all that follow it.
        same = max(same, _common_length(ours, theirs) + _common_length(ours[::-1], theirs[::-1]))
    if same >= max(_LIKE_AN_EDIT * min(len(ours), len(theirs)), _FEWEST_FOR_AN_EDIT - 1):
        return True
    return bool(_among(_sorted(theirs).astype(np.uint64), _sorted(ours).astype(np.uint64)).all())


def _common_length(ours: Places, theirs: Places) -> int:
    length = min(len(ours), len(theirs))
    return int(np.argmax(np.append(ours[:length] != theirs[:length] & ~_STORED, True)))


def _among(prints: Prints, others: Prints) -> Mask:
    """Pair each print with one of the others. Of three equal prints, two others match two."""
    others, order = np.sort(others), np.argsort(prints, kind="stable")
    ours = prints[order]
    rank = np.arange(len(ours)) - np.searchsorted(ours, ours)
    matched = np.empty(len(ours), np.bool_)
    matched[order] = rank < np.searchsorted(others, ours, "right") - np.searchsorted(others, ours)
    return matched


def _page_prints(page: pl.DataFrame, findings: Findings) -> Prints:
    values = tables.values_of(page, [axis.name for axis in findings.task.space])
    return fingerprints.of_rollouts(page["context"], page["outcome"], values)


def _stored_prints(connection: Connection, task_id: int, findings: Findings) -> Prints:
    pages = tables.pages(connection, task_id, ("context", "coordinates", "outcome", "created_at"))
    parts = [fingerprints.mixed(_page_prints(page, findings), page["created_at"]) for page in pages]
    return np.concatenate([np.zeros(0, np.uint64), *parts])


def _common_start(
    connection: Connection, task_id: int, table: pl.DataFrame, findings: Findings
) -> int:
    """How many rollouts a bare export shares with the history of its contexts, if it is that."""
    ours, contexts, count = table["print"].to_numpy(), table["context"].unique().to_list(), 0
    for page in tables.pages(connection, task_id, ("context", "coordinates", "outcome")):
        theirs = _page_prints(page, findings)[page["context"].is_in(contexts).to_numpy()]
        theirs = theirs[: len(ours) - count]
        if not np.array_equal(theirs, ours[count : count + len(theirs)]):
            return 0
        count += len(theirs)
        if count == len(ours):
            break
    return count
