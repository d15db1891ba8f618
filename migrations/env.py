"""Runs revisions on the connection that `tracker.store.formats` hands over."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=context.config.attributes.get("metadata"),  # only to compare with the tables
)
with context.begin_transaction():
    context.run_migrations()
