"""Find the rows in a JSON document, under whatever keys they lie."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from evis import limits
from evis.tables.table import TableError, plain

Record = dict[str, Any]

# Where a summary has the same keys as the rows that it sums up, these hold the rows.
_USUAL = {"episodes", "per_episode", "rollouts", "items"}
_TOP = "."


def rows_of(document: Any, part: str | None, wanted: Collection[str]) -> list[tuple[Any, Record]]:
    """Each row, with the plain values of the objects around it."""
    places: dict[str, list[tuple[Any, Record]]] = defaultdict(list)
    names = {plain(name) for name in wanted}
    for path, row, around in _walk(_with_lerobot_episodes(document), "", {}, names, 1):
        places[path or _TOP].append((row, around))
    if part:
        chosen = [path for path in places if part in {path, path.rpartition(".")[2]}]
    else:
        chosen = [path for path, rows in places.items() if _has(rows[0][0], names)]
        usual = [path for path in chosen if path.rpartition(".")[2] in _USUAL]
        if isinstance(document, list) and _TOP in chosen and not usual:
            return places[_TOP]
        chosen = usual or chosen or [_TOP] * isinstance(document, list)
        chosen = chosen or [path for path in places if path != _TOP] or [_TOP]
    if len(chosen) != 1:
        keys = ", ".join(map(repr, list(chosen or places)[:10]))
        raise TableError(f"the rows may be under any of the keys {keys}: choose with --part KEY")
    return places[chosen[0]]


def _has(row: Any, names: set[str], path: str = "") -> bool:
    return isinstance(row, dict) and any(
        _has(value, names, f"{path}{key}.")
        if isinstance(value, dict)
        else plain(path + key) in names and not isinstance(value, list)
        for key, value in row.items()
    )


def _walk(
    node: Any, path: str, around: Record, names: set[str], depth: int
) -> Iterator[tuple[str, Any, Record]]:
    rows = _as_rows(node, names)
    if rows is None and not path:
        rows = [node]
    yield from ((path, row, around) for row in rows or ())
    for member in rows or [node] if depth < limits.NESTING else ():
        if not isinstance(member, dict):
            continue
        inner = [key for key, value in member.items() if isinstance(value, dict | list)]
        values = inner and around | {k: v for k, v in member.items() if k not in inner}
        for key in inner:
            below = f"{path}.{key}" if path else key
            yield from _walk(member[key], below, values or {}, names, depth + 1)


def _as_rows(node: Any, names: set[str]) -> list[Any] | None:
    """A list of objects, an object of them by name, or an object of columns."""
    if isinstance(node, list):
        return node if node and isinstance(node[0], dict) else None
    if not isinstance(node, dict):
        return None
    if len(node) > 1 and all(_has(value, names) for value in node.values()):
        return [{"key": key, **value} for key, value in node.items()]
    lists = {key: value for key, value in node.items() if isinstance(value, list)}
    count = next((len(value) for key, value in lists.items() if plain(key) in names), 0)
    columns = {key: value for key, value in lists.items() if len(value) == count}
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return rows if rows and _has(rows[0], names) else None


def _with_lerobot_episodes(document: Any) -> Any:
    """From 0.4 on, lerobot gives each task's outcomes as a bare list."""
    match document:
        case {"per_task": [{"metrics": {"successes": list()}}, *_] as tasks}:
            try:
                return [
                    {"task": f"{task['task_group']}-{task['task_id']}", "episode_ix": index}
                    | {"success": success}
                    for task in tasks
                    for index, success in enumerate(task["metrics"]["successes"])
                ]
            except (KeyError, TypeError) as error:
                raise TableError(f"not the results of lerobot ({error!r})") from error
    return document
