"""Which task and contexts a command is for."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import click

import evis
from evis_cli import options
from evis_storage.names import sort_key

_TASK_FILES = {".yaml", ".yml", ".toml"}

target_options = options.all_of(
    click.argument("contexts", nargs=-1),
    click.option("-t", "--task", required=True, help="A task's name, or a task file to store."),
    click.option("-c", "--context", "more_contexts", multiple=True, help="As in CONTEXTS."),
)


def find_task(client: "evis.Client", given: str) -> "evis.Task":
    if Path(given).suffix.lower() in _TASK_FILES:
        definition = evis.read_task(given)
        return client.put_task(definition.name, definition)
    return client.task(given)


def find_contexts(client: "evis.Client", patterns: Sequence[str]) -> list[str]:
    """The contexts that the names or patterns stand for. All are checked before any is used."""
    if not patterns:
        raise click.ClickException("Name at least one context.")
    known = dict.fromkeys(sorted((each.name for each in client.contexts()), key=sort_key))
    chosen = []
    for pattern in patterns:
        matches = [pattern] if pattern in known else [n for n in known if fnmatchcase(n, pattern)]
        if not matches:
            raise click.ClickException(
                f"There is no context {pattern!r}. Check the name, or use `evis context add`."
            )
        chosen += matches
    return list(dict.fromkeys(chosen))


def warn_if_unserved(client: "evis.Client", task: str) -> None:
    present = (each for each in client.workers() if each.health not in {"lost", "stopped"})
    if not any(task in each.tasks for each in present):
        click.echo(f"No worker runs {task} yet: waiting for one. See `evis worker -h`.", err=True)
