"""evis answers."""

import click

import evis
from evis_cli import options

_task = click.option("-t", "--task", required=True, help="The task's name.")


@click.group(invoke_without_command=True)
@click.option(
    "-t", "--task", "names", multiple=True, help="Only these tasks.  [default: every task]"
)
@click.option("--attention", is_flag=True, help="Only those with no answer, or a failing one.")
@options.as_json
@click.pass_context
def answers(ctx: click.Context, names: tuple[str, ...], attention: bool, as_json: bool) -> None:
    """List the pose that robots get in each context, or why there is none.

    With --json, each context of each task is one line.
    """
    if ctx.invoked_subcommand:
        return
    import json

    from evis_cli import answer_text

    client = evis.Client()
    tasks = [client.task(name) for name in names] or list(client.tasks())
    if not (tasks or as_json):
        click.echo("There is no task yet.")
    for task in tasks:
        contexts = list(client.answers(task.name, attention))
        if as_json:
            for each in contexts:
                click.echo(json.dumps({"task": task.name} | each.model_dump(mode="json")))
            continue
        click.secho(task.name, bold=True)
        none = "No context needs attention." if attention else "There is no context yet."
        click.echo(answer_text.overview(task, contexts) if contexts else none)


@answers.command()
@_task
@click.argument("context")
@options.as_json
def show(task: str, context: str, as_json: bool) -> None:
    """Show each answer that CONTEXT has had, newest first, with its changes."""
    from evis_cli import answer_text

    client = evis.Client()
    definition = client.task(task)
    records = [client.answer(each.id) for each in client.answers_in(task, context)]
    for each in records:
        click.echo(each.model_dump_json() if as_json else answer_text.life(definition, each))
    if not (records or as_json):
        click.echo(f"{task} has had no answer in {context}.")


@answers.command()
@_task
@click.argument("context")
@click.option("--reason", help="For the answer's record.")
def withdraw(task: str, context: str, reason: str | None) -> None:
    """Stop serving the answer in CONTEXT. The next request for one searches again."""
    click.echo(f"Withdrew answer {evis.Client().withdraw(task, context, reason).id}.")
