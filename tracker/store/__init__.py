"""The DuckDB store. ORM objects and SQL stay inside this package."""
