"""Locks and opens the store for transactions, creating or upgrading it as needed."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from duckdb import DuckDBPyConnection

from tracker.locks import QUIET_SECONDS, Busy, Register, has_waiter, is_writable, turn
from tracker.sim.inputs import TrackerError
from tracker.store import formats
from tracker.store.connection import Engine, Held, Transaction, get_engine
from tracker.store.lease import Attachment, Lease

log = logging.getLogger("tracker")

PATIENCE_SECONDS = 30.0  # with a program that is not tracker


class Store:
    def __init__(self, path: Path, until: ExitStack | None = None) -> None:
        """A command of many transactions gives `until`. Nothing is pruned before that stack closes."""
        self.path, self._until, self._is_checked = path, until, False
        self._engine, self._commands = get_engine(path), Register(path.parent, "commands")
        self._lease, self._is_leasing = Lease(), until is not None
        if until is not None:
            until.callback(self._end_leasing)

    def exists(self) -> bool:
        return self.path.exists()

    def create(self) -> None:
        """For a shard with nothing to do, so that it can be merged like the others."""
        with self.writing():
            pass

    def require(self) -> None:
        if not self.exists():
            raise TrackerError(
                f"There is no workspace at {self.path.parent}. Run `tracker sample` to make one, "
                "or name yours with --workspace."
            )

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        self.require()
        with self._opened(read_only=True) as transaction:
            yield transaction

    def writing(
        self, hurried: bool = False, beside: Path | None = None
    ) -> AbstractContextManager[Transaction]:
        """If `hurried`, raises `Busy` rather than wait long. `beside` is a store to see as `other`."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not is_writable(self.path):
            raise TrackerError(f"You may not write in {self.path.parent}. Work in a copy of it.")
        return self._opened(read_only=False, hurried=hurried, beside=beside)

    @contextmanager
    def offered(self, scratch: Path) -> Iterator[Path]:
        """The file, to attach to another store. If it is older, an upgraded copy in `scratch`."""
        with ExitStack() as stack:
            yield self._patiently(
                stack, lambda attempt: attempt.enter_context(formats.as_current(self.path, scratch))
            )

    def commands_at_work(self) -> int:
        """Ask within a transaction."""
        entries = self._commands.entries()
        for path in entries:
            if not entries[path]:
                path.unlink(missing_ok=True)
        return sum(entries.values())

    def compact(self) -> None:
        """Give the free space in the file back to the disk."""
        with ExitStack() as stack:
            self._patiently(stack, lambda _: formats.rewrite(self.path))

    @contextmanager
    def _opened(
        self, read_only: bool, hurried: bool = False, beside: Path | None = None
    ) -> Iterator[Transaction]:
        engine = Engine(self.path, beside) if beside else self._engine
        attachment = None if beside else self._lease.take_attachment(read_only)
        is_new = attachment is None
        if attachment is None:
            stack = ExitStack()
            instance = self._patiently(
                stack, lambda attempt: self._attach(attempt, engine, read_only), hurried
            )
            attachment = Attachment(instance, read_only, stack)
        with attachment.resources as resources:
            with engine.begin_transaction(attachment.instance, read_only) as transaction:
                if is_new:
                    formats.require_current(transaction, self.path)  # a newer tracker may have been here
                yield transaction
            if self._is_leasing and not beside and not has_waiter(self.path):
                self._lease.keep_attachment(replace(attachment, resources=resources.pop_all()))

    def _end_leasing(self) -> None:
        self._is_leasing = False
        self._lease.close()

    def _patiently[Opened](
        self, stack: ExitStack, begin: Callable[[ExitStack], Opened], hurried: bool = False
    ) -> Opened:
        """Take a turn and `begin`, again while an outside program has the file. Both last as `stack` does."""
        held_since, told = None, False
        while True:
            with ExitStack() as attempt:
                # DuckDB lets one process open the file for writing, and turns the others away at once.
                attempt.enter_context(turn(self.path, hurried))
                try:
                    opened = begin(attempt)
                    stack.push(attempt.pop_all())
                    return opened
                except Held as held:
                    held_since = held_since or time.monotonic()
                    waited = time.monotonic() - held_since
                    if hurried or waited > PATIENCE_SECONDS:
                        raise Busy(str(held)) from None
                    if waited > QUIET_SECONDS and not told:
                        log.warning(f"{held} Waiting up to {PATIENCE_SECONDS:g} s.")
                        told = True
            time.sleep(0.1)

    def _attach(self, stack: ExitStack, engine: Engine, read_only: bool) -> DuckDBPyConnection:
        if not self.exists():
            formats.create(self.path)
        elif not self._is_checked:
            formats.bring_up_to_date(self._engine)
        self._is_checked = True
        if self._until is not None and is_writable(self.path):
            self.commands_at_work()  # clears out those that were killed
            self._until.enter_context(self._commands.signed())
            self._until = None
        return stack.enter_context(engine.attach_file(read_only))
