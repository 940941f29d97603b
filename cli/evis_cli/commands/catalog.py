"""evis task and evis context."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import evis
from evis_cli.commands.versions import next_task
from evis_storage.names import sort_key

_retired = click.option("--retired", is_flag=True, help="Show the retired ones instead.")


@click.group()
def task() -> None:
    """Define and show tasks."""


task.add_command(next_task)


@task.command("add")
@click.argument("source", metavar="FILE")
@click.option("--name", help="Another name than the file gives.")
def add_task(source: str, name: str | None) -> None:
    """Create or update a task from a YAML or TOML FILE."""
    definition = evis.read_task(Path(source))
    stored = evis.Client().put_task(name or definition.name, definition)
    click.echo(f"Stored task {stored.name}.")


@task.command()
@click.argument("names", nargs=-1)
@click.option("--check", is_flag=True, help="Build each one, which takes some seconds.")
def environments(names: tuple[str, ...], check: bool) -> None:
    """List RoboCasa365's environments, or those whose name has one of NAMES, and which run here."""
    from evis_workers.robocasa import environments

    parts = [name.casefold() for name in names] or [""]
    found = [each for each in environments.names() if any(p in each.casefold() for p in parts)]
    if not found:
        raise evis.EvisError(f"No environment has {' or '.join(names)} in its name.")
    for each in found:
        click.echo(f"{each}\t{(environments.checked if check else environments.expected)(each)}")


@task.command("new")
@click.argument("environment")
@click.option("--policy", required=True, help="The name and version of the policy that you serve.")
def new_task(environment: str, policy: str) -> None:
    """Print a task file for a RoboCasa365 ENVIRONMENT, with ranges around RoboCasa's own start."""
    from evis_workers.robocasa.environments import draft_task

    draft, instruction = draft_task(environment, policy)
    click.echo(f"# RoboCasa gives the instruction, such as {json.dumps(instruction)}")
    click.echo(_as_yaml(draft), nl=False)


@task.command("retire")
@click.argument("name")
def retire_task(name: str) -> None:
    """Withdraw a task's answers, cancel its searches and refuse new ones. Rollouts are kept."""
    evis.Client().retire_task(name)
    click.echo(f"Retired task {name}.")


@task.command("restore")
@click.argument("name")
def restore_task(name: str) -> None:
    """Put a retired task back in use."""
    evis.Client().restore_task(name)
    click.echo(f"Restored task {name}.")


@task.command("list")
@_retired
def list_tasks(retired: bool) -> None:
    """Show each task's name, policy and dimensions."""
    for each in sorted(evis.Client().tasks(retired), key=lambda each: sort_key(each.name)):
        click.echo(f"{each.name}\t{each.policy}\t{', '.join(axis.name for axis in each.space)}")


@task.command("show")
@click.argument("name")
def show_task(name: str) -> None:
    """Print a task as YAML that `evis task add` reads."""
    click.echo(_as_yaml(evis.Client().task(name)), nl=False)


def _as_yaml(task: "evis.Task") -> str:
    import yaml

    fields = {"name": task.name} | task.model_dump(exclude_defaults=True)
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    """KEY=VALUE options, where a value is JSON if it can be and otherwise text."""
    pairs: dict[str, Any] = {}
    for pair in given:
        key, equals, pairs[key] = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
        with suppress(ValueError):
            pairs[key] = json.loads(pairs[key])
    return pairs


_attributes = click.option(
    "-a",
    "--attribute",
    "attributes",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="What a worker needs to build it, such as layout=7.",
)


@click.group()
def context() -> None:
    """Define and show contexts."""


@context.command("add")
@click.argument("name")
@_attributes
@click.option(
    "-f",
    "--feature",
    "features",
    multiple=True,
    callback=_pairs,
    metavar="KEY=NUMBER",
    help="A number for finding similar contexts, such as drawer_width=0.5.",
)
def add_context(name: str, attributes: dict[str, Any], features: dict[str, Any]) -> None:
    """Create a context, or add to its attributes and features.

    A new attribute can change the scene. Where workers have run, it withdraws the answers.
    """
    client = evis.Client()
    with suppress(evis.NotFound):
        old = client.context(name)
        attributes, features = old.attributes | attributes, old.features | features
    client.put_context(name, evis.ContextSpec(attributes=attributes, features=features))
    click.echo(f"Stored context {name}.")


@context.command()
@click.argument("name")
@_attributes
@click.option("--reason", help="For the record of its answers.")
def changed(name: str, attributes: dict[str, Any], reason: str | None) -> None:
    """Say that a context is not what it was, so that its answers and history are not trusted."""
    client = evis.Client()
    merged = client.context(name).attributes | attributes if attributes else None
    client.context_changed(name, reason, merged)
    click.echo(f"Any answers in {name} are withdrawn. The next request for one searches again.")


@context.command("retire")
@click.argument("name")
def retire_context(name: str) -> None:
    """Withdraw a context's answers, cancel its searches and refuse new ones. Rollouts are kept."""
    evis.Client().retire_context(name)
    click.echo(f"Retired context {name}.")


@context.command("restore")
@click.argument("name")
def restore_context(name: str) -> None:
    """Put a retired context back in use."""
    evis.Client().restore_context(name)
    click.echo(f"Restored context {name}.")


@context.command("list")
@_retired
def list_contexts(retired: bool) -> None:
    """Show each context's name, attributes and features."""
    for each in sorted(evis.Client().contexts(retired), key=lambda each: sort_key(each.name)):
        click.echo(f"{each.name}\t{json.dumps(each.attributes)}\t{json.dumps(each.features)}")
