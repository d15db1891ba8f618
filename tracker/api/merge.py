"""`tracker.merge`"""

import logging
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tracker.locks import turn
from tracker.showing.blocks import Result
from tracker.showing.summaries import upkeep as summaries
from tracker.sim.inputs import TrackerError
from tracker.store import merging
from tracker.store.database import Store
from tracker.store.datasets import read_datasets
from tracker.store.deliveries import take_in_leftovers
from tracker.store.merging import Conflict
from tracker.workspace import PathLike, Workspace

log = logging.getLogger("tracker")

_MOST_NAMED = 5


@dataclass
class Merge(Result):
    workspace: str
    sources: list[str] = field(default_factory=list)
    runs_added: int = 0
    failures_replaced: int = 0  # by a finished run
    trainings_added: int = 0  # with fits
    conflicts: int = 0  # runs with two results
    first_conflicts: list[Conflict] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)  # where the older of two datasets went, by name
    points_missing: dict[str, int] = field(default_factory=dict)  # by dataset

    describe = summaries.merge


class _Refused(TrackerError):
    pass


def merge(
    *sources: PathLike | Iterable[PathLike], keep_stored: bool = False, workspace: PathLike | None = None
) -> Merge:
    """Add other workspaces to this one: by default, its own shards. The others stay as they are.

    One that has another result for a stored run is left out and reported, unless `keep_stored`.
    """
    target = Workspace(workspace)
    given = [each for one in sources for each in ([one] if isinstance(one, str | os.PathLike) else one)]
    found = _find(given, target) if sources else _own_shards(target)
    if not found:
        raise TrackerError(f"There are no shards in {target.shards}. Name the workspaces to merge.")
    result, store, refusals = Merge(str(target.folder)), Store(target.store), []
    take_in_leftovers(store)
    for source in found:
        try:
            _merge_one(source, target, store, keep_stored, result)
        except _Refused as refusal:
            refusals.append(f"{source.folder} was not merged. {refusal}")
    if refusals:
        if result.sources:
            refusals.append(f"The others added {result.runs_added:,} runs.")
        raise TrackerError(
            "\n".join(refusals) + "\nFind out which is right: `tracker check` replays runs. "
            "To merge the rest and keep the stored results, add --keep-stored."
        )
    result.points_missing = _points_missing(store, result.renamed)
    return result


def _points_missing(store: Store, renamed: dict[str, str]) -> dict[str, int]:
    with store.reading() as transaction:
        partial = {each.name: each for each in read_datasets(transaction) if each.points_missing}
    for name, older in renamed.items():
        if name in partial and older in partial and partial[name].version != partial[older].version:
            log.warning(
                f"The shards of {name} ran different versions of {partial[name].model}, so they do not join. "
                "It or its files changed between them, as when its first run builds a cache."
            )
    return {name: each.points_missing for name, each in partial.items()}


def _find(given: list[PathLike], target: Workspace) -> list[Workspace]:
    """Each with its shards."""
    found: dict[Path, Workspace] = {}
    for name in given:
        place = Workspace(Path(name).parent if Path(name).name == target.store.name else Path(name))
        inside = [place] * place.store.exists() + place.find_shards()
        if not inside:
            raise TrackerError(
                f"There is no workspace at {name}. Name a folder that holds {place.store.name}."
            )
        found |= {each.folder: each for each in inside if each.folder != target.folder}
    if not found:
        raise TrackerError(f"Name a workspace other than {target.folder}, which the runs go into.")
    return list(found.values())


def _own_shards(whole: Workspace) -> list[Workspace]:
    found = whole.find_shards()
    names = {each.folder.name for each in found}
    for count in {int(match[1]) for name in names if (match := re.fullmatch(r"\d+-of-(\d{1,5})", name))}:
        if absent := [f"{each}/{count}" for each in range(1, count + 1) if f"{each}-of-{count}" not in names]:
            log.warning(f"{len(absent):,} of {count:,} shards have not begun, such as {absent[0]}.")
    return found


def _merge_one(source: Workspace, target: Workspace, store: Store, keep_stored: bool, result: Merge) -> None:
    take_in_leftovers(Store(source.store))
    # Merges take turns, or two in opposite directions would each hold what the other waits for.
    first, second = sorted([source.folder, target.folder])
    target.folder.mkdir(parents=True, exist_ok=True)
    with turn(first / "merge"), turn(second / "merge"):
        with Store(source.store).offered(target.folder) as other, store.writing(beside=other) as transaction:
            count, conflicts = merging.find_conflicts(transaction)
            if problems := _describe(count, conflicts) + merging.find_split_versions(transaction):
                if not keep_stored:
                    raise _Refused("\n  ".join(problems))
                problems.append("The stored runs were kept, and those at odds with them left out.")
                log.warning(f"{source.folder}: " + "\n  ".join(problems))
            added, replaced = merging.add_runs(transaction)
            merging.add_the_rest(transaction, with_graphs=not problems)
            result.renamed |= merging.add_names(transaction)
        if source.mlflow_database.exists():
            from tracker.tracking.upkeep import copy_trainings

            result.trainings_added += copy_trainings(source, target)
    result.sources.append(str(source.folder))
    result.runs_added += added
    result.failures_replaced += replaced
    result.conflicts += count
    result.first_conflicts = result.first_conflicts or conflicts


def _describe(count: int, conflicts: list[Conflict]) -> list[str]:
    lines = [
        f"Run {each.run_id} of {each.model}: stored {each.stored}, offered {each.offered}"
        for each in conflicts[:_MOST_NAMED]
    ]
    return [f"{count:,} of its runs conflict with stored ones:", *lines] if count else []
