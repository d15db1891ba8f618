"""What a Dask worker does for tracker."""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import get_worker

from tracker import sim
from tracker.running.executors import Timed, run_timed
from tracker.sim.contract import Batch
from tracker.sim.inputs import TrackerError
from tracker.sim.registry import MODELS
from tracker.sim.user.model import UserModel
from tracker.sim.user.parts import Parts
from tracker.sim.user.travel import Files, Kit, Site, Used

_IDLE_SECONDS = 60  # after which a command is taken to be gone


@dataclass(frozen=True)
class Visit:
    """A user's model, for one command. Its `edition` rises when it turns out to need another file."""

    name: str
    edition: int
    outputs: tuple[str, ...]
    timeout: float | None


@dataclass(frozen=True)
class Answer:
    worker: str
    timed: Timed | None = None  # None if the model must first be lodged with that worker
    used: Used = field(default_factory=set)
    in_copy: bool = False  # of the model's files


@cache
def versions() -> dict[str, str]:
    """Of all that the result of a built-in model could follow. A user's model lists its own packages."""
    sources = sorted(Path(sim.__file__).parent.rglob("*.py"))
    code = sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()[:8]
    return {
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "tracker": f"{metadata.version('tracker')} (code {code})",
        **{name: metadata.version(name) for name in ("numpy", "numba", "opencv-python-headless")},
    }


def require_versions(wanted: dict[str, str]) -> None:
    for name, version in versions().items():
        if version != wanted.get(name):
            raise TrackerError(
                f"A worker on {socket.gethostname()} has {name} {version}, and this machine has "
                f"{wanted.get(name)}. Its runs could differ, so it is refused. Install the same there."
            )


def simulate(model: str | Visit, batch: Batch, window: int) -> Answer:
    address = get_worker().address
    if isinstance(model, str):
        return Answer(address, run_timed(MODELS[model], batch, window))
    guest = _guests.get(model.name)
    if guest is None or (site := guest.sites.get(model.edition)) is None:
        return Answer(address)
    try:
        with guest.working(model.edition):
            adapter = UserModel(site.start(), model.timeout)
            adapter.outputs = model.outputs
            results, seconds = run_timed(adapter, batch, window)
    except TrackerError as error:
        if guest.sites.get(model.edition) is not site:  # it was shown out meanwhile
            return Answer(address)
        raise TrackerError(f"On the worker {address}: {site.sent_home(str(error))}") from None
    failures = {
        at: replace(each, message=site.sent_home(each.message)) for at, each in results.failures.items()
    }
    used = {(site.sent_home(key), site.sent_home(digest)) for key, digest in site.used.copy()}
    return Answer(address, (replace(results, failures=failures), seconds), used, bool(site.mirror))


def lodge(visit: Visit, kit: Kit, folders: set[str], files: Files | None) -> Parts | None:
    """Make ready to run a model. Returns None if that is done, and else the parts that differ here."""
    with _lock:
        guest = _guests[visit.name] = _guests.get(visit.name) or _Guest(visit.name)
        guest.wanted_at = time.monotonic()
        if visit.edition in guest.sites:
            return None
        site = Site(kit, "", folders)
        if not (kit.working.is_dir() and kit.origin.root.is_dir()) or site.differences():
            site.close()
            site = Site(kit, str(Path(guest.mirror.name).resolve()), folders)
            site.unpack(files or {})
            if (differences := site.differences()) or files is None:
                site.close()
                return differences
        guest.sites[visit.edition] = site
        return None


def dismiss(name: str) -> None:
    with _lock:
        if guest := _guests.pop(name, None):
            guest.close_sites()
            guest.mirror.cleanup()


class _Guest:
    """Leaves by itself, stuck runs and all, when its command has gone without a word."""

    def __init__(self, name: str) -> None:
        self.sites: dict[int, Site] = {}  # by edition
        self.mirror = TemporaryDirectory(prefix="tracker-", ignore_cleanup_errors=True)
        self.wanted_at = time.monotonic()
        self._tasks: dict[object, tuple[object, int]] = {}  # Dask's record of each, and its edition
        threading.Thread(target=self._watch, args=(name,), daemon=True).start()

    @contextmanager
    def working(self, edition: int) -> Iterator[None]:
        worker = get_worker()
        key = worker.get_current_task()
        self._tasks[key] = worker.state.tasks.get(key), edition
        try:
            yield
        finally:
            del self._tasks[key]
            self.wanted_at = time.monotonic()

    def close_sites(self, kept: frozenset[int] = frozenset()) -> None:
        for edition in self.sites.keys() - kept:
            with suppress(KeyError):
                self.sites.pop(edition).close()

    def _close_idle_sites(self) -> None:
        # Dask cannot stop a task that is running. It only marks one that nobody waits for.
        tasks = list(self._tasks.values())
        wanted = {edition for task, edition in tasks if getattr(task, "state", "") != "cancelled"}
        if wanted:
            self.wanted_at = time.monotonic()
        is_abandoned = bool(tasks) and not wanted
        self.close_sites(kept=frozenset() if is_abandoned else frozenset([*wanted, *sorted(self.sites)[-1:]]))

    def _watch(self, name: str) -> None:
        while _guests.get(name, self) is self and time.monotonic() - self.wanted_at < _IDLE_SECONDS:
            time.sleep(1)
            with _lock:
                self._close_idle_sites()
        if _guests.get(name) is self:
            dismiss(name)


_guests: dict[str, _Guest] = {}
_lock = threading.Lock()
