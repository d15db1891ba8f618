"""Keeps the store locked and attached between transactions that follow each other closely.

Attaching the file and checkpointing it on detach cost several times as much as a small transaction.
"""

import threading
from contextlib import ExitStack
from dataclasses import dataclass

import duckdb

IDLE_TIMEOUT_SECONDS = 0.1


@dataclass(frozen=True)
class Attachment:
    instance: duckdb.DuckDBPyConnection
    read_only: bool
    resources: ExitStack  # detaches the file, and then releases its lock


class Lease:
    """Holds at most one idle attachment, and closes it after `IDLE_TIMEOUT_SECONDS`. Thread-safe."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._idle: tuple[Attachment, threading.Timer] | None = None

    def keep_attachment(self, attachment: Attachment) -> None:
        with self._mutex:
            self._close_idle()  # only an unwritable store, which has no lock, can be attached twice
            timer = threading.Timer(IDLE_TIMEOUT_SECONDS, self.close)
            self._idle = attachment, timer
            timer.start()

    def take_attachment(self, read_only: bool) -> Attachment | None:
        """Hand the idle attachment to the caller. One that is read-only is closed if `read_only` is false."""
        with self._mutex:
            if self._idle is None or (self._idle[0].read_only and not read_only):
                self._close_idle()
                return None
            (attachment, timer), self._idle = self._idle, None
            timer.cancel()
            return attachment

    def close(self) -> None:
        """Return once no idle attachment holds the file or its lock."""
        with self._mutex:
            self._close_idle()

    def _close_idle(self) -> None:
        if self._idle is not None:
            (attachment, timer), self._idle = self._idle, None
            timer.cancel()
            attachment.resources.close()
