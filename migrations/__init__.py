"""Alembic revisions. They also create new stores, and import nothing of the application."""
