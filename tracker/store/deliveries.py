"""Finished runs on their way into the store. When it cannot take them, they wait in files beside it."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from time import time_ns
from typing import Any

import pyarrow as pa
from pyarrow import ipc

from tracker.cases import Stream
from tracker.files import whole_file
from tracker.locks import is_writable
from tracker.store.connection import Damaged, Transaction
from tracker.store.database import Store
from tracker.store.runs import Added, add_runs
from tracker.store.versions import add_version
from tracker.workspace import Workspace

log = logging.getLogger("tracker")

COMMIT_BYTES = 64 << 20


@dataclass(frozen=True)
class Delivery:
    runs: pa.Table  # staged, and none twice
    stream: Stream
    window: int
    version: dict[str, Any] | None  # with what these runs have read

    def add(self, transaction: Transaction) -> Added:
        add_version(transaction, self.version)
        return add_runs(transaction, self.stream, self.runs, self.window)

    def set_aside(self, store: Store, sender: str) -> None:
        """No two deliveries of one sender may share a run."""
        folder = Workspace(store.path.parent).pending
        folder.mkdir(exist_ok=True)
        about = json.dumps({"stream": asdict(self.stream), "window": self.window, "version": self.version})
        runs = self.runs.replace_schema_metadata({"about": about})
        with (
            whole_file(folder / f"{sender}-{time_ns()}.arrow") as draft,
            ipc.new_file(str(draft), runs.schema) as file,
        ):
            file.write(runs)


def runs_waiting(store: Store) -> int:
    """Ask within a transaction."""
    return sum(len(each.runs) for each in map(_read, _waiting(store)) if each)


def take_in(store: Store, sender: str = "*", hurried: bool = False) -> Iterator[Added]:
    """Commit what has been set aside. Taking a file twice does no harm."""
    while _waiting(store, sender):
        with store.writing(hurried) as transaction:
            if not (taken := _next_load(store, sender)):
                return
            *_, last = taken.values()
            added = replace(last, runs=pa.concat_tables(each.runs for each in taken.values())).add(
                transaction
            )
        for path in taken:
            path.unlink(missing_ok=True)
        yield added


def take_in_leftovers(store: Store) -> None:
    """Those of any command, such as one that was stopped."""
    if not is_writable(store.path):
        return
    for added in take_in(store):
        if added.clash:
            log.warning(added.clash)


def _waiting(store: Store, sender: str = "*") -> list[Path]:
    return sorted(Workspace(store.path.parent).pending.glob(f"{sender}-*.arrow"))


def _next_load(store: Store, sender: str) -> dict[Path, Delivery]:
    """Of one sender."""
    taken, size = dict[Path, Delivery](), 0
    for path in _waiting(store, sender):
        if taken and (size > COMMIT_BYTES or _sender(path) != _sender(next(iter(taken)))):
            break
        if delivery := _read(path):
            taken[path], size = delivery, size + delivery.runs.nbytes
    return taken


def _sender(path: Path) -> str:
    return path.name.partition("-")[0]


def _read(path: Path) -> Delivery | None:
    try:
        runs = ipc.open_file(path.read_bytes()).read_all()
    except FileNotFoundError:  # another command has just committed it
        return None
    except pa.ArrowException:
        raise Damaged(f"{path} is damaged. Delete it, and its runs will be simulated again.") from None
    about = json.loads(runs.schema.metadata[b"about"])
    return Delivery(runs, Stream(**about["stream"]), about["window"], about["version"])
