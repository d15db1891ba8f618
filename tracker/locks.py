"""How processes share a workspace. The system releases a lock when its holder ends, however it ends."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from tracker.sim.inputs import TrackerError

log = logging.getLogger("tracker")

QUIET_SECONDS = 3.0  # a wait that is longer than this gets a note
_POLL_SECONDS = 0.01


class Busy(TrackerError):
    """The store could not be had in time."""


def is_writable(path: Path) -> bool:
    return os.access(path.parent, os.W_OK) and (os.access(path, os.W_OK) or not path.exists())


@contextmanager
def turn(path: Path, hurried: bool = False) -> Iterator[None]:
    """Sole use of a file among tracker's commands. One that is `hurried` raises `Busy` at a long wait."""
    if not is_writable(path):
        yield
        return
    # Whoever is next holds the queue, so a process that comes straight back cannot get in before it.
    queue, lock = (
        FileLock(path.with_suffix(".queue")),
        FileLock(path.with_suffix(".lock"), thread_local=False),
    )
    try:
        with suppress(Timeout):  # the next in line may have been suspended
            queue.acquire(QUIET_SECONDS, _POLL_SECONDS)
        try:
            lock.acquire(QUIET_SECONDS, _POLL_SECONDS)
        except Timeout:
            if hurried:
                raise Busy(f"Another tracker command is using {path}.") from None
            log.warning(f"Waiting for another tracker command, which is using {path}.")
            lock.acquire(poll_interval=_POLL_SECONDS)
        queue.release()
        yield
    finally:
        lock.release()
        queue.release()


def has_waiter(path: Path) -> bool:
    """Whether another process or thread is queued for the lock that `turn` takes on `path`."""
    return is_writable(path) and _is_held(path.with_suffix(".queue"))


class Register:
    """Who is at work of one kind, told by the locks that they hold. Sign and read it within a `turn`."""

    def __init__(self, workspace: Path, kind: str) -> None:
        self._folder = workspace / "locks" / kind

    @contextmanager
    def signed(self, name: str = "") -> Iterator[None]:
        path = self._folder / f"{name}-{uuid4().hex}"
        with FileLock(path, thread_local=False):
            yield
        path.unlink(missing_ok=True)

    def entries(self) -> dict[Path, bool]:
        """Whether each is still at work. One that is not was cut short."""
        return {path: _is_held(path) for path in self._folder.glob("*")}


def _is_held(path: Path) -> bool:
    with suppress(Timeout, PermissionError), FileLock(path, blocking=False):
        return False
    return True
