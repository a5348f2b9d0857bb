"""Alembic's entry point. `store.schema.upgrade` supplies the connection and the transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="rentgen")
context.run_migrations()
