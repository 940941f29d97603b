"""Options that several commands share."""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import click

import evis

Command = TypeVar("Command", bound=Callable[..., Any])

DATABASES = ("sqlite", "postgres")

databases = click.option(
    "--database",
    "databases",
    type=click.Choice(DATABASES),
    multiple=True,
    default=DATABASES,
    help="The kind of database to use.",
)
database_url = click.option(
    "--database-url",
    envvar="EVIS_DATABASE_URL",
    show_envvar=True,
    default="sqlite:///evis.db",
    help="An SQLite file, or postgresql://user@host/database.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")


def all_of(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator, in this order."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def qualification(text: str) -> dict[str, int] | str | None:
    """The rule that --qualification states."""
    if text.lower() == "none":
        return None
    if text.lower() == "adaptive":
        return "adaptive"
    if (match := re.fullmatch(r"(\d{1,9})(?:-of-|/)(\d{1,9})", text, re.IGNORECASE)) is None:
        raise click.ClickException(
            f"--qualification is like 5-of-6, or adaptive or none, not {text!r}."
        )
    return evis.MofN(m=int(match[1]), n=int(match[2])).model_dump()
