"""models, sweep, import and dataset"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import tracker
from tracker.commands.completion import dataset_names, model_names, offering
from tracker.commands.options import Json, NoPlot, Plot, Shard, Workspace, assignments, simulating
from tracker.commands.output import command_line, print_csv, print_json, print_json_rows, show, show_shard
from tracker.showing.blocks import Picture
from tracker.sim.inputs import choose

if TYPE_CHECKING:
    from tracker.api.dataset import Dataset

Name = Annotated[str, Argument(help="The dataset's name. Using it again points it at the new runs.")]


def models(
    model: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE.py:OBJECT",
            help="Describe this one, which may be your own.",
            autocompletion=model_names,
        ),
    ] = None,
    parameters: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="For the trial of your own model.")
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """List the models, with their parameters, ranges and outputs.

    Example: tracker models --model fire
    """
    show(tracker.models(model, parameters=assignments("--set", parameters), workspace=workspace), as_json)


@simulating(without=("window", "slow_threshold"))
def sweep(
    name: Name,
    points: Annotated[int, Option(help="Points in parameter space. A grid has at most this many.")] = 100,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=LOW:HIGH",
            help="Repeatable. Add :log, :int or :real to a range, or list values: rule=a,b,c. "
            "Default: those that `tracker models` shows.",
        ),
    ] = None,
    design: Annotated[
        str,
        Option(
            help="uniform, lhs (Latin hypercube), sobol or grid.",
            autocompletion=offering("tracker.sweeps.designs:DESIGNS"),
        ),
    ] = "uniform",
    runs: Annotated[int, Option(help="Runs a point.")] = 1,
    shard: Shard = None,
    plot: Plot = None,
    no_plot: NoPlot = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run a model over parameter space, and keep the runs as a dataset.

    Example: tracker sweep forest --model fire --points 1000 --vary density=0.3:0.6
    """
    ranges = assignments("--vary", vary)
    result = tracker.sweep(
        name,
        points=points,
        vary=ranges,
        design=design,
        runs=runs,
        plot=plot or not no_plot,
        shard=shard,
        **options,
    )
    if shard:
        return show_shard(result, as_json, shard, options["workspace"])
    show(result, as_json, *_next_steps(result, options["workspace"], options["model"]))


def import_runs(
    name: Name,
    file: Annotated[Path, Argument(help="From BehaviorSpace or Mesa's batch_run, or any CSV or Parquet.")],
    inputs: Annotated[
        list[str] | None, Option("--input", metavar="COLUMN", help="A parameter. Repeatable.")
    ] = None,
    outputs: Annotated[
        list[str] | None, Option("--output", metavar="COLUMN", help="A result. Repeatable.")
    ] = None,
    reduce: Annotated[str, Option(help="What to keep of a run's steps: last or mean.")] = "last",
    plot: Plot = None,
    no_plot: NoPlot = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Keep a file's runs as a dataset.

    Example: tracker import forest Fire-table.csv
    """
    result = tracker.import_runs(
        name,
        file,
        inputs=inputs or (),
        outputs=outputs or (),
        reduce=reduce,
        plot=plot or not no_plot,
        workspace=workspace,
    )
    show(result, as_json, *_next_steps(result, workspace))


def dataset(
    name: Annotated[
        str | None, Argument(help="Default: list them all.", autocompletion=dataset_names)
    ] = None,
    style: Annotated[str, Option("--format", help="summary, or csv or json for a row a run.")] = "summary",
    plot: Annotated[Path | None, Option(metavar="FILE.png", help="Write its plot here.")] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Show a dataset, or list them.

    Example: tracker dataset forest --format csv > forest.csv
    """
    style = choose("format", style, ("summary", "csv", "json"))
    if name is None:
        found = tracker.datasets(workspace=workspace)
        return print_json({"datasets": found}) if as_json else show(found, as_json)
    result = tracker.dataset(name, workspace=workspace)
    pictures = [Picture("The plot", result.save_plot(plot))] if plot else []
    if style == "summary":
        return show(result, as_json, *pictures)
    (print_csv if style == "csv" else print_json_rows)(result.to_table())


def _next_steps(made: Dataset, workspace: Path | None, model: str = "") -> Iterator[str]:
    if any(axis.varies for axis in made.axes):
        invert = command_line("invert", workspace, made.name, *["--model", model] * (":" in model))
        yield f"To find parameters for a behaviour: {invert} --target …"
    yield f"For a row a run: {command_line('dataset', workspace, made.name, '--format', 'csv')}"
