"""Schema migrations, and the check that a database fits this release."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from evis_storage.database import Database, StorageError

# Any number that no other program takes an advisory lock on: "EVIS" in ASCII.
_MIGRATION_LOCK = 0x45564953


def config(connection: Connection | None = None) -> Config:
    settings = Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return settings


def revisions() -> list[str]:
    """Every schema revision, oldest first."""
    scripts = ScriptDirectory.from_config(config()).walk_revisions()
    return [script.revision for script in reversed(list(scripts))]


def _revision_of(connection: Connection) -> str | None:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is not None and revision not in revisions():
        raise StorageError(
            f"The database has schema {revision}, from a newer EVIS than this one, which knows "
            f"schemas up to {revisions()[-1]}. Upgrade the EVIS package; nothing was changed."
        )
    return revision


def upgrade(database: Database) -> None:
    """Bring the schema up to date, all or nothing. Several processes may try at once."""
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        if _revision_of(connection) != revisions()[-1]:
            command.upgrade(config(connection), "head")


def prepare(database: Database) -> None:
    """Upgrade a local file. A server's schema is only checked, as others may be using it."""
    with database.read() as connection:
        revision = _revision_of(connection)
    if revision == revisions()[-1]:
        return
    if not database.is_sqlite:
        raise StorageError(
            f"The database has {f'schema {revision}' if revision else 'no schema'}, "
            f"and this EVIS needs {revisions()[-1]}. Run `evis db upgrade`."
        )
    upgrade(database)
