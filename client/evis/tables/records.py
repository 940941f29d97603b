"""JSON Lines, and the JSON results of evaluation harnesses. Nested keys become dotted columns."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from evis.tables.packing import Pack, stack
from evis.tables.shape import LONGEST_ARRAY, ROW, TableError, check_depth, check_size

_BATCH = 20_000

Numbered = Iterator[tuple[int, Any]]


def read_records(file: Path, pack: Pack) -> pl.DataFrame:
    # Not polars' reader: it refuses the NaN that Python writes and a column of both true and 1,
    # rounds long seeds that stand beside floats, and names no line.
    records, parts, rows = _records(file), [], 0
    names: set[str] = set()
    while batch := list(islice(records, _BATCH)):
        for number, record in batch:
            if not isinstance(record, dict):
                raise TableError(f"row {number}: expected a JSON object, one for each rollout")
        rows += len(batch)
        part = {ROW: pl.Series([number for number, _ in batch], dtype=pl.UInt32)}
        for name, column in _columns("", [record for _, record in batch], 1):
            if name in part:
                raise TableError(f"two keys both give the column {name!r}: rename one")
            part[name] = pack(column)
            names.add(name)
            check_size(rows, len(names))
        parts.append(pl.DataFrame(part))
    if not parts:
        raise TableError("the file holds no records")
    return stack(parts)


def _records(file: Path) -> Numbered:
    with file.open(encoding="utf-8-sig") as stream:
        lines = ((number, line) for number, line in enumerate(stream, 1) if not line.isspace())
        opening = list(islice(lines, 2))
        first = opening[0][1].strip()
        if len(opening) == 2 and first.startswith("{") and not first.endswith(("{", "[", ",")):
            for number, line in chain(opening, lines):
                try:
                    yield number, from_json(line)
                except ValueError as error:
                    cause = str(error).replace("line 1 column", "character")
                    raise TableError(f"row {number} is not valid JSON: {cause}") from error
            return
    try:
        document = from_json(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise TableError(f"not valid JSON or JSON Lines: {error}") from error
    try:
        yield from enumerate(_episodes(document), 1)
    except (KeyError, TypeError) as error:
        raise TableError(f"not the results of lerobot or vla-eval ({error!r})") from error


def _episodes(document: Any) -> list[Any]:
    match document:
        case list():
            return document
        case {"tasks": list(tasks)}:  # vla-eval
            return [{"task": task["task"], **run} for task in tasks for run in task["episodes"]]
        case {"per_task": list(tasks)}:  # lerobot from 0.4 on
            return [
                {
                    "task": f"{task['task_group']}-{task['task_id']}",
                    "episode_ix": episode,
                    "success": success,
                }
                for task in tasks
                for episode, success in enumerate(task["metrics"]["successes"])
            ]
        case {"per_episode": list(runs)} | {"rollouts": list(runs)} | {"items": list(runs)}:
            return runs
    return [document]


def _columns(name: str, values: list[Any], depth: int) -> Iterator[tuple[str, pl.Series]]:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {dict, list}:
        check_depth(depth)
        members = values if kinds == {dict} and all(values) else list(map(_members, values))
        keys = dict.fromkeys(chain.from_iterable(members))
        check_size(0, len(keys))
        for key in keys:
            inner = [member.get(key) for member in members]
            yield from _columns(f"{name}.{key}" if name else key.strip(), inner, depth + 1)
        if kinds <= {dict, list}:
            return
    if kinds == {float}:
        yield name, pl.Series(values, dtype=pl.Float64)
    elif kinds <= {str}:
        yield name, pl.Series(values, dtype=pl.String)
    else:
        texts = [None if value is None else str(value) for value in values]
        yield name, pl.Series(texts, dtype=pl.String)


def _members(value: Any) -> dict[Any, Any]:
    if isinstance(value, list) and len(value) <= LONGEST_ARRAY:
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}
