"""Options that several commands share."""

import click

DATABASES = ("sqlite", "postgres")

databases = click.option(
    "--database", "databases", type=click.Choice(DATABASES), multiple=True, default=DATABASES
)
database_url = click.option(
    "--database-url",
    envvar="EVIS_DATABASE_URL",
    show_envvar=True,
    default="sqlite:///evis.db",
    help="An SQLite file, or postgresql://user@host/database.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
