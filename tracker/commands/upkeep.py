"""check, export, merge and prune"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import tracker
from tracker.commands.completion import dataset_names, offering
from tracker.commands.options import Json, Workspace
from tracker.commands.output import print_blocks, show

if TYPE_CHECKING:
    from tracker.api.prune import Prune


def check(
    runs: Annotated[
        int | None, Option(help="Runs to replay of each model. Default: what fits in two seconds.")
    ] = None,
    model: Annotated[str | None, Option(metavar="FILE.py:OBJECT", help="Replay your own model too.")] = None,
    seed: Annotated[int, Option(help="Picks the runs to replay.")] = 0,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Verify the workspace, and replay a sample of its runs. Exits with 1 if anything is wrong.

    Example: tracker check --model model.py:run --runs 100
    """
    result = tracker.check(runs=runs, model=model, seed=seed, workspace=workspace)
    show(result, as_json)
    if not result.ok:
        raise typer.Exit(1)


def export(
    out: Annotated[str, Argument(help="A .parquet or .csv file, or a folder for every view.")],
    view: Annotated[
        str | None,
        Option(
            help="runs (the default), starts, labels, edges, datasets or candidates.",
            autocompletion=offering("tracker.store.queries:VIEWS"),
        ),
    ] = None,
    query: Annotated[str | None, Option(metavar="SQL", help="Write this query's rows instead.")] = None,
    dataset: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Write this dataset, a column a parameter.", autocompletion=dataset_names
        ),
    ] = None,
    style: Annotated[
        str | None, Option("--format", help="For a folder: parquet (the default) or csv.")
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Write what is stored as Parquet or CSV.

    Example: tracker export runs.parquet
    """
    result = tracker.export(out, view=view, query=query, dataset=dataset, format=style, workspace=workspace)
    show(result, as_json)


def merge(
    sources: Annotated[
        list[Path] | None, Argument(metavar="[DIR]...", help="Default: this workspace's shards.")
    ] = None,
    keep_stored: Annotated[
        bool, Option("--keep-stored", help="Where a run has two results, keep the stored one and go on.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Add the runs, datasets and trainings of other workspaces to this one.

    Example: tracker merge from-laptop from-cluster --workspace results
    """
    show(tracker.merge(*sources or [], keep_stored=keep_stored, workspace=workspace), as_json)


def prune(
    old_versions: Annotated[
        bool, Option("--old-versions", help="Also the runs of earlier versions that no dataset needs.")
    ] = False,
    trajectories: Annotated[
        bool, Option("--trajectories", help="Also trajectories, whose runs are replayed when next needed.")
    ] = False,
    backups: Annotated[bool, Option("--backups", help="Also the copies made before upgrades.")] = False,
    forget: Annotated[
        list[str] | None, Option(metavar="DATASET", help="Also this dataset's name. Repeatable.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show.")] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Show what can go, ask, and give its space back. By default no run is removed.

    Example: tracker prune --old-versions
    """

    def agree(plan: Prune) -> bool:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            print_blocks(plan.describe())
            if dry_run or yes:
                return not dry_run
            print("Remove? [y/N] ", end="", flush=True)
            return sys.stdin.readline().strip().lower() in ("y", "yes")

    result = tracker.prune(
        old_versions=old_versions,
        trajectories=trajectories,
        backups=backups,
        forget=forget or (),
        yes=agree,
        workspace=workspace,
    )
    if as_json or result.removed:
        return show(result, as_json)
    print("\nNothing was removed. To go ahead without a question, add --yes.")
