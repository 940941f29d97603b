"""evis search, and the commands that list, resume and cancel searches."""

from itertools import islice
from typing import Any, NoReturn

import click

import evis
from evis_cli import options, targets

EXIT_CODES = "Exits with 0 if all were accepted, 3 if any abstained, and 1 if anything broke."


@click.command(epilog=EXIT_CODES)
@targets.target_options
@click.option("--budget", type=int, help="Most queries in each context.  [default: 20 for 5-of-6]")
@click.option(
    "--qualification", "rule", default="5-of-6", help="M-of-N fresh trials, adaptive or none."
)
@click.option("--certify", type=float, metavar="RATE", help="Certify this success rate instead.")
@click.option("--confidence", type=float, default=0.95, help="The confidence of a certificate.")
@click.option(
    "--method", default="evis-bayes", help="evis-bayes, evis, evis-fixed, history-reuse or sobol."
)
@click.option("--history", multiple=True, help="Learn only from these contexts or patterns.")
@click.option("--seed", type=int, default=0, help="Fixes its random choices.")
@click.option("--parallelism", type=int, default=1, help="Above 1, runs trials it may not need.")
@click.option("--confirmations", type=int, default=0, help="Rollouts of the answer afterwards.")
@click.option(
    "--max-infeasible",
    type=int,
    help="Abstain after failing to park at this many starts.  [default: twice the budget]",
)
@click.option("--no-wait", is_flag=True, help="Start the searches, print their ids and return.")
@options.as_json
def search(
    task: str,
    contexts: tuple[str, ...],
    more_contexts: tuple[str, ...],
    rule: str,
    certify: float | None,
    confidence: float,
    history: tuple[str, ...],
    no_wait: bool,
    as_json: bool,
    **request: Any,
) -> None:
    """Find a reliable start in each of CONTEXTS.

    CONTEXTS are names or patterns such as 'kitchen-*'. With --json, each search is one line.
    """
    certificate = {"success_rate": certify, "confidence": confidence}
    request["qualification"] = options.qualification(rule) if certify is None else certificate
    client = evis.Client()
    definition = targets.find_task(client, task)
    names = targets.find_contexts(client, contexts + more_contexts)
    if history:
        request["history"] = targets.find_contexts(client, history)
    started = [client.start_search(definition.name, name, **request) for name in names]
    if no_wait:
        for each in started:
            click.echo(each.model_dump_json() if as_json else each.id)
        return
    _follow(client, definition, started, as_json)


@click.command()
@click.option("-t", "--task", help="Only this task's.")
@click.option("-c", "--context", help="Only those in this context.")
@click.option(
    "--status",
    type=click.Choice(["running", "paused", "accepted", "abstained", "cancelled"]),
    help="Only searches in this state.",
)
@click.option("--limit", type=click.IntRange(1, 10**6), default=50, help="The most to show.")
@options.as_json
def searches(limit: int, as_json: bool, **filters: Any) -> None:
    """List searches, newest first. With --json, each is one line."""
    from evis_cli import search_text

    found = list(islice(evis.Client().searches(**filters), limit + 1))
    if as_json:
        click.echo("".join(f"{each.model_dump_json()}\n" for each in found[:limit]), nl=False)
    else:
        click.echo(search_text.listing(found[:limit]) if found else "There is no such search.")
    if len(found) > limit:
        click.echo("There are older ones. A higher --limit shows them.", err=True)


@click.command(epilog=EXIT_CODES)
@click.argument("search_id", type=int)
@options.as_json
def resume(search_id: int, as_json: bool) -> None:
    """Go on with a paused search, or watch a running one."""
    client = evis.Client()
    found = client.search(search_id)
    if found.status == "paused":
        found = client.resume(search_id)
    _follow(client, client.task(found.task), [found], as_json)


@click.command()
@click.argument("search_ids", type=int, nargs=-1, required=True)
def cancel(search_ids: tuple[int, ...]) -> None:
    """Stop searches. What they have run stays as history."""
    client = evis.Client()
    for search_id in search_ids:
        click.echo(f"Search {search_id} is {client.cancel(search_id).status}.")


def _follow(
    client: "evis.Client", task: "evis.Task", started: list["evis.Search"], as_json: bool
) -> NoReturn:
    from evis_cli import search_text

    ended = wait_for(client, task, started)
    for each in ended:
        click.echo(each.model_dump_json() if as_json else search_text.result(task, each))
    if len(ended) > 1 and not as_json:
        click.echo(search_text.totals(ended))
    raise SystemExit(search_text.exit_code(ended))


def wait_for(
    client: "evis.Client", task: "evis.Task", started: list["evis.Search"]
) -> list["evis.Search"]:
    """The searches once they have ended or paused. Their progress goes to standard error."""
    from tqdm import tqdm

    from evis_cli import search_text

    if not all(each.settled for each in started):
        targets.warn_if_unserved(client, task.name)
    ended = []
    try:
        for each in tqdm(started, unit="search", disable=len(started) == 1 or None):
            if len(started) == 1:
                for line in search_text.queries(task, client.follow(each.id)):
                    click.echo(line, err=True)
            ended.append(client.wait(each.id))
    except KeyboardInterrupt:
        running = " ".join(str(each.id) for each in started[len(ended) :])
        click.echo(f"\nStill running. To stop: evis cancel {running}", err=True)
        raise
    return ended
