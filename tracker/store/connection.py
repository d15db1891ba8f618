"""One transaction on a DuckDB file, and what to tell the user when it cannot be had."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from tracker.sim.inputs import TrackerError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "1GB",  # larger queries spill to disk
    "storage_compatibility_version": "v1.2.0",  # the oldest format with zstd
}
_GROUP_ROWS = 16_384  # a commit compresses the last group again, so small ones save time
_MAX_CACHED_ENGINES = 4
_FULL = re.compile("No space left|File too large|quota exceeded|not enough space")
_HELD = re.compile("Could not set lock|already open in|used by another process")


class Held(TrackerError):
    """By a program that does not take turns."""


class Damaged(TrackerError):
    pass


class Transaction:
    """ORM rows and bulk Arrow rows, which commit or roll back together."""

    def __init__(self, driver: duckdb.DuckDBPyConnection) -> None:
        self.driver, self.changed_row_count = driver, 0

    @cached_property
    def orm(self) -> Session:
        from tracker.store.orm import join

        return join(self.driver)

    def query(self, sql: str, **values: Any) -> pa.Table:
        """Run SQL. An Arrow table in `values` is seen under its name, and any other value as `$name`."""
        for name, value in values.items():
            if isinstance(value, pa.Table) and name in sql:
                self.driver.register(name, value)
        self.driver.execute(sql, {name: value for name, value in values.items() if f"${name}" in sql})
        result = self.driver.to_arrow_table()
        if result.column_names == ["Count"] and len(result):  # the result of an INSERT, UPDATE or DELETE
            self.changed_row_count += result[0][0].as_py()
        return result

    def value(self, sql: str, **values: Any) -> Any:
        """The one figure that a query gives, or the number of rows that a statement changed."""
        return self.query(sql, **values)[0][0].as_py()


class Engine:
    """Attaches a file to DuckDB for a short time. The instance is reused, because it is slow to start."""

    def __init__(self, path: Path, other: Path | None = None, write_other: bool = False) -> None:
        """`other` is a second file, to see as the database of that name."""
        self.path, self._other, self._write_other = path, other, write_other
        self._spill_directory = Path(f"{path}.tmp")
        self._idle: list[duckdb.DuckDBPyConnection] = []

    @contextmanager
    def transaction(self, read_only: bool) -> Iterator[Transaction]:
        with (
            self.attach_file(read_only) as instance,
            self.begin_transaction(instance, read_only) as transaction,
        ):
            yield transaction

    @contextmanager
    def attach_file(self, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        """Yield a DuckDB instance that has the file as the database `store`."""
        with ExitStack() as closing:
            with _explained(self.path):
                instance = self._take_instance()
                closing.callback(instance.close)  # an error can leave it unusable
                instance.execute(_attach(self.path, "store", read_only))
                if self._other:
                    with _explained(self._other):
                        instance.execute(_attach(self._other, "other", not self._write_other))
                # A store may come from a stranger, whose views could read this machine's files.
                instance.execute("SET enable_external_access = false")
            yield instance
            # If the disk is too full to fold the log into the file, the log still holds the commit.
            with suppress(duckdb.Error):
                instance.execute("DETACH store; DETACH DATABASE IF EXISTS other")
                # Closing deletes the spill directory, which all processes share, so it cannot be deferred.
                if not self._spill_directory.exists():
                    closing.pop_all()
                    self._idle.append(instance)

    @contextmanager
    def begin_transaction(
        self, instance: duckdb.DuckDBPyConnection, read_only: bool
    ) -> Iterator[Transaction]:
        """Yield a transaction on an `instance` from `attach_file`, and commit it unless the block raises."""
        with _explained(self.path), instance.cursor() as driver:
            # The progress bar would go to standard output.
            driver.execute(f"USE store; SET enable_progress_bar = false; BEGIN{' READ ONLY' * read_only}")
            transaction = Transaction(driver)
            try:
                yield transaction
            except BaseException:
                driver.interrupt()  # or after Ctrl-C, the rollback on closing would wait for the query to end
                raise
            if "orm" in vars(transaction):
                transaction.orm.commit()
            if transaction.changed_row_count < _GROUP_ROWS:
                driver.commit()
            else:
                _commit_by_checkpoint(driver)

    def _take_instance(self) -> duckdb.DuckDBPyConnection:
        with suppress(IndexError):
            return self._idle.pop()
        return duckdb.connect(config={**_SETTINGS, "temp_directory": str(self._spill_directory)})


def get_engine(path: Path) -> Engine:
    """Return this process's engine for `path`. A forked child has none of its parent's DuckDB threads."""
    return _create_engine(path, os.getpid())


@lru_cache(maxsize=_MAX_CACHED_ENGINES)
def _create_engine(path: Path, process_id: int) -> Engine:
    return Engine(path)


def _commit_by_checkpoint(driver: duckdb.DuckDBPyConnection) -> None:
    """Commit without the write-ahead log, for a transaction that may have filled a row group.

    DuckDB 1.5 replays whole row groups from the log even if their commit record is missing, so a kill or a
    full disk could leave half of a transaction. A checkpoint takes effect with one write of the header.
    """
    driver.execute("SET checkpoint_threshold = '0B'; SET auto_checkpoint_skip_wal_threshold = 0")
    driver.commit()
    driver.execute("RESET checkpoint_threshold; RESET auto_checkpoint_skip_wal_threshold")


def _attach(path: Path, name: str, read_only: bool) -> str:
    mode = "READ_ONLY" if read_only else "READ_WRITE"
    return f"ATTACH {quoted(str(path))} AS {name} (TYPE duckdb, {mode}, ROW_GROUP_SIZE {_GROUP_ROWS})"


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def quoted(text: str, mark: str = "'") -> str:
    """For the places in SQL that take no parameter."""
    return mark + text.replace(mark, 2 * mark) + mark


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's errors
        if isinstance(cause, duckdb.OperationalError | duckdb.FatalException | duckdb.InternalError):
            raise _explanation(path, " ".join(str(cause).split())) from None
        if isinstance(cause, duckdb.BinderException) and "file handle conflict" in str(cause):
            raise Held(
                f"This Python session has a DuckDB connection of its own to {path}. Close it."
            ) from None
        if isinstance(error.__cause__, KeyboardInterrupt):  # this is how DuckDB reports Ctrl-C in a query
            raise error.__cause__ from None
        raise


def _explanation(path: Path, said: str) -> TrackerError:
    if _HELD.search(said) and not re.search("Operation not supported|No locks|not implemented", said):
        holder = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", said)
        return Held(f"Another program has {path} open{f': {holder[1]}' if holder else ''}. Close it.")
    if found := _FULL.search(said):
        return TrackerError(
            f"The disk that holds {path.parent} is full ({found[0]}). What was stored is safe. "
            "Make room, and run the same command to do the rest."
        )
    if "newer version of DuckDB" in said or "database file with version number" in said:
        return TrackerError(f"{path} was written by a newer DuckDB, and is left untouched. Upgrade tracker.")
    return Damaged(f"Cannot use the store {path}. DuckDB says: {said:.500}")
