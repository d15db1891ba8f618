"""SQLAlchemy within a transaction that is under way. It is slow to load, so most commands do without."""

from duckdb import DuckDBPyConnection
from duckdb_sqlalchemy import ConnectionWrapper
from sqlalchemy import StaticPool, create_engine
from sqlalchemy.orm import Session


class _Guest(ConnectionWrapper):
    """Leaves the transaction and the connection to their owner."""

    def begin(self) -> None:
        pass

    commit = rollback = close = begin


def join(driver: DuckDBPyConnection) -> Session:
    return Session(create_engine("duckdb://", creator=lambda: _Guest(driver), poolclass=StaticPool))
