"""evis collect."""

from typing import Any

import click

import evis
from evis_cli import targets

_REFRESH_SECONDS = 0.5


@click.command()
@targets.target_options
@click.option("--poses", type=int, default=48, help="Poses in each context.")
@click.option("--repeats", type=int, default=1, help="Rollouts of every pose.")
@click.option("--extra-repeats", type=int, default=0, help="More of each pose that succeeded.")
@click.option("--seed", type=int, default=0, help="Fixes its random choices.")
def collect(
    task: str, contexts: tuple[str, ...], more_contexts: tuple[str, ...], **request: Any
) -> None:
    """Record history: run space-filling poses in CONTEXTS.

    CONTEXTS are names or patterns such as 'layout-*'. A worker must be running. Ctrl-C cancels
    what is left and keeps what has run.
    """
    from tqdm import tqdm

    client = evis.Client()
    name = targets.find_task(client, task).name
    names = targets.find_contexts(client, contexts + more_contexts)
    collections: list[evis.Collection] = []
    try:
        collections.extend(client.start_collection(name, each, **request) for each in names)
        targets.warn_if_unserved(client, name)
        with tqdm(
            total=sum(each.planned for each in collections), unit="rollout", disable=None
        ) as bar:
            for index in range(len(collections)):
                while not collections[index].settled:
                    collections[index] = client.collection(collections[index].id, _REFRESH_SECONDS)
                    bar.total = sum(each.planned for each in collections)
                    bar.update(sum(each.done for each in collections) - bar.n)
                if collections[index].status == "paused":
                    client.cancel_collection(collections[index].id)
    except KeyboardInterrupt:
        for each in collections:
            client.cancel_collection(each.id)
        raise
    for each in collections:
        click.echo(f"{each.context}: {each.successes} successes in {each.done} rollouts")
    if stopped := [each for each in collections if each.status != "finished"]:
        raise click.ClickException("\n".join(f"{each.context}: {each.reason}" for each in stopped))
