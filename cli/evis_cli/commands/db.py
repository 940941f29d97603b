"""evis db."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evis_cli import options

if TYPE_CHECKING:
    from evis_storage.database import Database


@contextmanager
def _opened(url: str) -> Iterator["Database"]:
    from evis_cli import databases
    from evis_storage.database import Database

    with databases.explained(), closing(Database(url)) as database:
        yield database


@click.group()
def db() -> None:
    """Upgrade, back up and restore the database."""


@db.command()
@options.database_url
def upgrade(database_url: str) -> None:
    """Create the schema, or bring it up to this release."""
    import evis_migrations

    with _opened(database_url) as database:
        evis_migrations.upgrade(database)
    click.echo(f"The database has schema {evis_migrations.revisions()[-1]}.")


@db.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.database_url
def backup(file: Path, database_url: str) -> None:
    """Copy the database to a new FILE. It is safe while the service runs."""
    from evis_storage.backup import back_up

    with _opened(database_url) as database:
        back_up(database, file)
    click.echo(f"Wrote {file}.")


@db.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.database_url
def restore(file: Path, database_url: str) -> None:
    """Fill a new, empty database from the backup in FILE."""
    from evis_storage import backup as backups

    with _opened(database_url) as database:
        backups.restore(database, file)
    click.echo(f"Restored {file}.")
