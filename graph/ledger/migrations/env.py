"""Runs migrations inside the caller's transaction, so that a step and its record commit together."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
