"""Alembic's entry point. `coexpo_migrations.runner` hands it an open transaction."""

from alembic import context

from coexpo_store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
