"""`tracker.prune`"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tracker.files import DRAFTS
from tracker.showing.blocks import Result
from tracker.showing.summaries import upkeep as summaries
from tracker.sim.inputs import TrackerError, choose
from tracker.sim.registry import MODELS
from tracker.store import pruning
from tracker.store.connection import Transaction
from tracker.store.database import Store
from tracker.store.datasets import read_datasets
from tracker.store.deliveries import take_in_leftovers
from tracker.store.pruning import OldVersion
from tracker.workspace import PathLike, Workspace

_DRAFT_SECONDS = 60  # one that is younger may still be being written


@dataclass(frozen=True)
class Removal:
    graphs: int
    trajectories: int
    versions: list[OldVersion]
    datasets: list[str]  # only their names
    files: dict[str, int]  # bytes, by path


@dataclass(frozen=True)
class Prune(Result):
    workspace: str
    removal: Removal
    spared: Removal  # what the options would add
    unused_bytes: int  # within the store's file
    removed: bool = False
    bytes_freed: int = 0

    describe = summaries.prune


def prune(
    *,
    old_versions: bool = False,
    trajectories: bool = False,
    backups: bool = False,
    forget: Sequence[str] = (),
    yes: bool | Callable[[Prune], bool] = False,
    workspace: PathLike | None = None,
) -> Prune:
    """Show what would be removed. With `yes`, or a function of the plan that says so, remove it.

    By default that is only graphs, which are rebuilt when needed, and what killed commands left behind.
    `forget` names datasets, so that they no longer keep an old version.
    """
    place = Workspace(workspace)
    store = Store(place.store)
    store.require()
    take_in_leftovers(store)

    def plan(transaction: Transaction) -> Prune:
        if store.commands_at_work():
            raise TrackerError(f"Another command is at work in {place.folder}. Prune when it ends.")
        known = [each.name for each in read_datasets(transaction)]
        names = [choose("dataset", each, known) for each in ([forget] if isinstance(forget, str) else forget)]
        old = pruning.find_old_versions(transaction, {name: MODELS[name].version for name in MODELS}, names)
        graphs, paths = pruning.count_rebuildable(transaction)
        copies = _sizes([*place.backups.glob("tracker-*.duckdb"), *place.backups.glob("mlflow-*.db")])
        files = _drafts(place) | (copies if backups else {})
        removal = Removal(graphs, paths if trajectories else 0, old if old_versions else [], names, files)
        spared = Removal(
            0, paths - removal.trajectories, [] if old_versions else old, [], {} if backups else copies
        )
        return Prune(str(place.folder), removal, spared, pruning.free_bytes(transaction))

    with store.reading() as transaction:
        shown = plan(transaction)
    if not (yes(shown) if callable(yes) else yes):
        return shown
    removal, before = shown.removal, place.store.stat().st_size
    with store.writing() as transaction:
        if replace(plan(transaction).removal, files=removal.files) != removal:
            raise TrackerError(
                "The store has changed since that list was made, and is left as it is. Prune again."
            )
        # Files first, as changing the store needs room.
        for path in map(Path, removal.files):
            path.unlink(missing_ok=True)
        pruning.remove(transaction, removal.versions, removal.datasets, trajectories)
    store.compact()
    return replace(
        shown, removed=True, bytes_freed=before - place.store.stat().st_size + sum(removal.files.values())
    )


def _drafts(place: Workspace) -> dict[str, int]:
    folders = [place.folder, place.backups, place.pending, place.reports]
    found = [path for folder in folders for path in folder.glob(DRAFTS)]
    return _sizes(path for path in found if time.time() - path.stat().st_mtime > _DRAFT_SECONDS)


def _sizes(paths: Iterable[Path]) -> dict[str, int]:
    return {str(path): path.stat().st_size for path in sorted(paths) if path.is_file()}
