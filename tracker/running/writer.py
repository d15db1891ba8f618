"""Commits finished batches in the background, so that simulation never waits for the store."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

import pyarrow as pa

from tracker.cases import Stream
from tracker.locks import Busy
from tracker.sim.contract import Model
from tracker.sim.inputs import TrackerError
from tracker.store.database import Store
from tracker.store.deliveries import COMMIT_BYTES, Delivery, take_in
from tracker.store.runs import Added
from tracker.store.versions import describe_version

log = logging.getLogger("tracker")

# A commit costs tens of milliseconds, so batches are saved together.
_COMMIT_SECONDS = 2.0


class Writer:
    """When its block ends, every batch that it was given is in the store or set aside in a file."""

    def __init__(self, store: Store, stream: Stream, model: Model, window: int) -> None:
        self._store, self._stream, self._model, self._window = store, stream, model, window
        self._thread, self._name = ThreadPoolExecutor(1), uuid4().hex
        self._commit: Future[None] | None = None
        self._batches: list[pa.Table] = []
        self._bytes, self._committed_at = 0, time.monotonic()
        self._has_set_aside = self._has_clashed = False
        self.new = self.replayed = 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        with self._thread:
            try:
                self._await_commit()
            finally:
                if self._batches:
                    self._save(self._batches)

    def add(self, batch: pa.Table) -> None:
        self._batches.append(batch)
        self._bytes += batch.nbytes

    def commit_if_due(self) -> None:
        is_free = self._commit is None or self._commit.done()
        # Waiting for the last commit keeps fast workers from filling memory.
        if is_free or self._bytes > COMMIT_BYTES:
            self._await_commit()
            if self._batches and (
                self._bytes > COMMIT_BYTES or time.monotonic() - self._committed_at > _COMMIT_SECONDS
            ):
                self._commit = self._thread.submit(self._save, self._batches)
                self._batches, self._bytes, self._committed_at = [], 0, time.monotonic()

    def finish(self) -> None:
        """Wait for the store to take whatever was set aside."""
        try:
            self._take_in(hurried=False)
        except Busy as error:
            raise Busy(f"{error} The finished runs are kept, and the same command will store them.") from None

    def _await_commit(self) -> None:
        if self._commit is not None:
            self._commit.result()

    def _save(self, batches: list[pa.Table]) -> None:
        delivery = Delivery(
            pa.concat_tables(batches), self._stream, self._window, describe_version(self._model)
        )
        try:
            with self._store.writing(hurried=True) as transaction:
                added = delivery.add(transaction)
        except Busy as error:
            delivery.set_aside(self._store, self._name)
            if not self._has_set_aside:
                log.warning(f"{error} Simulation goes on, and finished runs are kept in files meanwhile.")
            self._has_set_aside = True
        except Exception:
            with suppress(OSError, TrackerError):  # as when the disk is full
                delivery.set_aside(self._store, self._name)
            raise
        else:
            self._count(added)
            with suppress(Busy):
                self._take_in(hurried=True)

    def _take_in(self, hurried: bool) -> None:
        for added in take_in(self._store, self._name, hurried):
            self._count(added)

    def _count(self, added: Added) -> None:
        self.new, self.replayed = self.new + added.new, self.replayed + added.lengthened
        if added.lacking:
            raise TrackerError(added.clash)
        if added.clash and not self._has_clashed:
            log.warning(f"Another command simulated the same runs. {added.clash}")
            self._has_clashed = True
