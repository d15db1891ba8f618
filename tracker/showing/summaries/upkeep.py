"""status, check, export, merge and prune"""

from typing import TYPE_CHECKING

from tracker.showing.blocks import Summary, Table
from tracker.showing.summaries.phrases import counted, megabytes

if TYPE_CHECKING:
    from tracker.api.check import Check
    from tracker.api.export import Export
    from tracker.api.inspect import Status
    from tracker.api.merge import Merge
    from tracker.api.prune import Prune, Removal


def status(result: Status) -> Summary:
    if result.runs_waiting:
        yield f"{result.runs_waiting:,} finished runs wait in files, for the next command that simulates."
    if result.shards:
        yield f"The workspace has {result.shards:,} shards, whose runs count here after `tracker merge`."
    if not result.runs:
        yield f"No runs are stored in {result.workspace}. Run `tracker sample --condition random`."
        return
    yield f"{result.workspace}: the store takes {megabytes(result.store_bytes)}."
    counts = {
        "worlds": result.worlds,
        "starts": result.starts,
        "runs": result.runs,
        **{f"  for {purpose}": runs for purpose, runs in result.runs_by_purpose.items()},
        "timeouts": result.timeouts,
        "failed runs": result.runs_failed,
        "steps": result.steps,
        "trajectories": result.trajectories,
        "graphs": result.graphs,
        "datasets": result.datasets,
    }
    yield Table(["stored", "count"], list(counts.items()))
    share = result.runs_reused / (result.runs_reused + result.runs)
    yield f"Reuse has saved {result.runs_reused:,} runs, {share:.0%} of those asked for."


def check(result: Check) -> Summary:
    yield (
        f"Checked {counted(result.runs, 'run')} and {counted(result.trainings, 'training')}, "
        f"and replayed {counted(result.runs_replayed, 'run')}."
    )
    yield from (f"Not replayed: {name}, {why}." for name, why in result.not_replayed.items())
    yield from [f"Problem: {problem}" for problem in result.problems] or ["No problems."]


def export(result: Export) -> Summary:
    yield Table(["wrote", "rows"], list(result.files.items()))


def merge(result: Merge) -> Summary:
    yield (
        f"Merged {counted(len(result.sources), 'workspace')} into {result.workspace}: "
        f"added {counted(result.runs_added, 'run')} and {counted(result.trainings_added, 'training')}."
    )
    if result.failures_replaced:
        yield f"{result.failures_replaced:,} runs that had failed here had finished there, and are replaced."
    if result.conflicts:
        yield f"{result.conflicts:,} runs had two results. The stored ones were kept."
    for name, older in result.renamed.items():
        yield f"Two datasets were named {name}. The newer keeps the name, and the older is now {older}."
    for name, count in result.points_missing.items():
        yield f"{name} still lacks {counted(count, 'point')}, whose shards have not been merged."


def prune(result: Prune) -> Summary:
    if result.removed:
        yield f"Freed {megabytes(max(result.bytes_freed, 0))}."
        return
    unused = f"unused space in the store: at least {megabytes(result.unused_bytes)}"
    removed = [*(line for _, line in _items(result.removal)), unused]
    yield Table([f"To remove from {result.workspace}"], [[line] for line in removed])
    if spared := _items(result.spared):
        yield Table(
            ["To keep", "unless you add"], [[line, option] for option, line in spared], text_columns=2
        )


def _items(removal: Removal) -> list[tuple[str, str]]:
    """Each with the option that asks for it."""
    return [
        *[("", f"{counted(removal.graphs, 'graph')}, to be rebuilt when needed")] * bool(removal.graphs),
        *[("--trajectories", f"{removal.trajectories:,} trajectories")] * bool(removal.trajectories),
        *(
            ("--old-versions", f"{counted(each.runs, 'run')} of {each.model}, version {each.version}")
            for each in removal.versions
        ),
        *(("", f"the name of the dataset {name}") for name in removal.datasets),
        *(("--backups", f"{path}: {megabytes(size)}") for path, size in removal.files.items()),
    ]
