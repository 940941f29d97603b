"""evis token."""

from typing import TYPE_CHECKING

import click

import evis

if TYPE_CHECKING:
    from evis.models.tokens import Role


@click.group()
def token() -> None:
    """Make, list and revoke access tokens."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["admin", "worker", "read-only", "robot"]),
    required=True,
    help="What its holder may do.",
)
@click.option("-c", "--context", "contexts", multiple=True, help="Where a robot may act.")
def create(name: str, role: "Role", contexts: tuple[str, ...]) -> None:
    """Make a token and print it. It cannot be shown again."""
    click.echo(evis.Client().create_token(name, role, list(contexts) or None).token)


@token.command("list")
def list_tokens() -> None:
    """Show each valid token's name, role and date, and a robot's contexts."""
    for each in evis.Client().tokens():
        date = f"{each.created_at:%Y-%m-%d}"
        click.echo("\t".join([each.name, each.role, date, *(each.contexts or ())]))


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Stop a token from working, at once."""
    evis.Client().revoke_token(name)
    click.echo(f"Revoked {name}.")
