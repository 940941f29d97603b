"""evis task next."""

import json

import click

import evis
from evis_cli import options
from evis_cli.commands.search import EXIT_CODES, wait_for


@click.command("next", epilog=EXIT_CODES)
@click.argument("old")
@click.argument("new")
@click.option("--policy", required=True, help="The name and version of the retrained policy.")
@click.option("--qualification", "rule", help="M-of-N or adaptive.  [default: each old search's]")
@click.option("--budget", type=int, help="Most queries in each context.  [default: 20 for 5-of-6]")
@options.as_json
def next_task(
    old: str, new: str, policy: str, rule: str | None, budget: int | None, as_json: bool
) -> None:
    """Make NEW, the next version of task OLD, and qualify a start wherever OLD had an answer.

    NEW learns from OLD and has its sites. OLD's answers stay. Run it again to go on.
    """
    from evis_cli import search_text, version_text

    if (asked := options.qualification(rule) if rule else None) is None and rule:
        raise click.ClickException("An answer needs qualification: give M-of-N or adaptive.")
    client = evis.Client()
    task = client.next_task(old, new, policy)
    before = [each.answer for each in client.answers(old) if each.answer]
    started = []
    for answer in before:
        # Not the answer's own rule, which may be a certificate that production runs earned.
        wanted = asked or client.search(answer.search).qualification
        found = client.request_initiation(new, answer.context, qualification=wanted, budget=budget)
        started.append(client.search(found.search) if isinstance(found, evis.Answer) else found)
    ended = wait_for(client, task, started)
    summary = version_text.summary(before, ended)
    click.echo(json.dumps(summary) if as_json else version_text.in_words(task, summary))
    raise SystemExit(search_text.exit_code(ended))
