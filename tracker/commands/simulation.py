"""sample, simulate, graph and replay"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracker
from tracker.commands.completion import offering
from tracker.commands.options import Blend, Json, Runs, Shard, StartFile, Starts, Workspace, simulating
from tracker.commands.output import command_line, show, show_shard

_SPLITS = offering("tracker.sampling.conditions:SPLITS")


@simulating()
def sample(
    condition: Annotated[
        str,
        Option(
            help="trajectory, random, informed_random or near_extremes.",
            autocompletion=offering("tracker.sampling.conditions:CONDITIONS"),
        ),
    ],
    split: Annotated[
        str | None, Option(help="train, test or validation. Default: train and test.", autocompletion=_SPLITS)
    ] = None,
    starts: Starts = None,
    runs: Runs = None,
    shard: Shard = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Draw starts, and simulate the runs that are not stored yet.

    Example: tracker sample --condition informed_random
    """
    result = tracker.sample(condition, split=split, starts=starts, runs=runs, shard=shard, **options)
    if shard:
        return show_shard(result, as_json, shard, options["workspace"])
    show(result, as_json)


@simulating(without=("window", "slow_threshold"))
def simulate(
    starts: StartFile = None,
    runs: Annotated[int, Option(help="Runs a start.")] = 30,
    shard: Shard = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run your own starts, or the model's default start.

    Example: tracker simulate starts.csv --runs 1000 --set p_recruit=0.2
    """
    result = tracker.simulate(starts, runs=runs, shard=shard, **options)
    if shard:
        return show_shard(result, as_json, shard, options["workspace"])
    from tracker.sim.registry import DRAWN

    replay = command_line("replay", options["workspace"], result.results[0].first_run_id)
    show(result, as_json, *([f"To watch the first run: {replay}"] if result.model in DRAWN else []))


@simulating()
def graph(
    blend: Blend,
    split: Annotated[str, Option(help="train, test or validation.", autocompletion=_SPLITS)] = "train",
    starts: Starts = None,
    runs: Runs = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="A .graphml or .parquet file to write.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Build a blend's collective state graph.

    Example: tracker graph --blend trajectory --export graph.graphml
    """
    show(tracker.graph(blend, split=split, starts=starts, runs=runs, export=export, **options), as_json)


def replay(
    run: Annotated[str, Argument(help="A run_id from the SQL view runs, or from simulate.")],
    out: Annotated[Path | None, Option(metavar="FILE.gif", help="Default: run-RUN.gif.")] = None,
    frames: Annotated[int, Option(help="The most frames. A longer run skips steps.")] = 200,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Animate a stored run.

    Example: tracker replay 2305843009213693951 --out run.gif
    """
    show(tracker.replay(run, out=out, frames=frames, workspace=workspace), as_json)
