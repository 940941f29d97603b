"""Alembic's entry point. It runs inside the transaction that `upgrade` holds."""

from alembic import context

from evis_storage.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
