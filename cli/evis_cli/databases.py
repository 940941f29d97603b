"""Clear errors for the commands that open the database themselves."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from sqlalchemy.exc import DBAPIError

from evis_storage.database import StorageError


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (StorageError, OSError) as error:
        raise click.ClickException(str(error)) from None
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise click.ClickException(f"Cannot use the database: {cause}") from None
