"""`evis dashboard`: a link that opens the dashboard signed in."""

import webbrowser

import click

import evis


@click.command()
@click.argument("search", type=click.IntRange(min=1), required=False)
@click.option("--open", "opens", is_flag=True, help="Open it in the browser instead.")
def dashboard(search: int | None, opens: bool) -> None:
    """Print a link that opens the dashboard signed in, at SEARCH if given.

    The link holds your token. To share one, make it with a read-only token in EVIS_TOKEN.
    """
    from evis.credentials import signed_in_link

    with evis.Client() as client:
        # A dead service or a wrong token is better told here than in the browser.
        if search is None:
            client.cost_by_history()
        else:
            client.search(search)
        link = signed_in_link(client.http.url, client.http.token or "", search)
    if not (opens and webbrowser.open(link)):
        click.echo(link)
